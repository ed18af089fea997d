import pytest

from plugins.module_utils._gpufabric.common import InputError
from plugins.module_utils._gpufabric.settings.variables import DEFAULTS, FABRIC_VARIABLES, Settings, as_typed, normalise


@pytest.mark.parametrize(
    ("name", "spellings", "meaning"),
    [
        ("nccl_ib_gid_index", [3, "3", " 3 ", 3.0], 3),
        ("nccl_ib_gid_index", [-1, "-1", "AUTO", None, ""], "auto"),
        ("nccl_net_gdr_level", ["pix", "PIX"], "PIX"),
        ("rdma_nic_model", ["CX7_RoCE", "cx7-roce"], "cx7_roce"),
        ("rdma_exclude", [["a", "b"], "a, b", "a,b", "a b", "['a', 'b']", '["a","b"]'], ("a", "b")),
        ("rdma_reboot", [False, "false", "False", "no", "off", 0, "0"], False),
        ("nccl_adopt", [True, "yes", "TRUE", 1], True),
        ("nccl_min_version", [2.2, "2.20", "2.2"], (2, 20)),
        ("nccl_min_version", ["2.18.5", "v2.18.5-1"], (2, 18, 5)),
        ("rdma_fabric_subnets", ["192.0.2.6/24", ["192.0.2.0/24"]], ("192.0.2.0/24",)),
        ("nccl_settings", [{"NCCL_X": True}, '{"NCCL_X": true}', "{'NCCL_X': 'yes'}"], {"NCCL_X": "1"}),
        ("nccl_settings", [{"NCCL_X": False, "NCCL_Y": None}, {"NCCL_X": "false"}], {"NCCL_X": "0"}),
    ],
)
def test_every_spelling_means_the_same(name, spellings, meaning):
    assert [getattr(normalise({name: spelling}), name) for spelling in spellings] == [meaning] * len(spellings)


@pytest.mark.parametrize("unset", [None, "", " ", "null", "None", "~"])
def test_null_and_empty_are_unset(unset):
    assert normalise(dict.fromkeys(DEFAULTS, unset)) == Settings()


@pytest.mark.parametrize(
    ("name", "value", "advice"),
    [
        ("rdma_stage", "driver", "ofed, peermem, all"),
        ("rdma_nic_model", "cx7", "cx7_ib, cx7_roce"),
        ("rdma_reboot", "maybe", "true or false"),
        ("rdma_serial", "0", "such as 4 or 25%"),
        ("rdma_fabric_subnets", "192.0.2.6", "prefix length"),
        ("nccl_ib_gid_index", "three", "auto, pin or an index"),
        ("nccl_net_gdr_level", "NVL", "LOC, PIX, PXB, PHB, SYS"),
        ("nccl_conf_path", "nccl.conf", "absolute path"),
        ("nccl_settings", {"NCCL_DEBUG": "INFO\nNCCL_NET=Socket"}, "no newline"),
        ("nccl_settings", {"NCCL_DEBUG": "é" * 512}, "1023"),
        ("nccl_settings", {"NCCL_IB_HCA": "mlx5"}, "use nccl_ib_hca"),
        ("nccl_settings", {"NCCL IB": 1}, "letters, digits and underscores"),
        ("nvidia_driver_version", 580.10, "in quotes"),
        ("doca_ofed_package", "doca-ofed; reboot", "a package name"),
        ("rdma_mirror_username", "ops", "set both or neither"),
        ("verify_ignore", ["port_dwon"], "port_down"),
    ],
)
def test_a_bad_value_is_named_with_what_is_allowed(name, value, advice):
    with pytest.raises(InputError, match=name) as refusal:
        normalise({name: value})
    assert advice in str(refusal.value)


def test_every_bad_variable_is_named_at_once():
    with pytest.raises(InputError, match=r"rdma_reboot .*\nnccl_adopt "):
        normalise({"rdma_reboot": "maybe", "nccl_adopt": "perhaps"})


@pytest.mark.parametrize(
    "variables",
    [
        {"ofed_mirror": "https://ops:hunter2@mirror.example/doca"},
        {"ofed_key_urls": ["https://ops:hunter2@mirror.example/key"]},
        {"rdma_mirror_username": "ops", "rdma_mirror_password": "hunter2 too"},
    ],
)
def test_an_error_never_repeats_a_credential(variables):
    with pytest.raises(InputError) as refusal:
        normalise(variables)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("junk", [[], [[]], {}, {"a": {}}, 1e99, -5, True, "[", "\0", "http://[", "٣"])
def test_any_value_is_read_or_refused_and_never_crashes(junk):
    for name in DEFAULTS:
        try:
            assert isinstance(normalise({name: junk}), Settings)
        except InputError as error:
            assert name in str(error)  # noqa: PT017


def test_settings_survive_being_stored():
    settings = normalise({"nccl_min_version": 2.2, "nccl_ib_hca": ["mlx5_0"], "nccl_settings": {"NCCL_IB_TC": 106}})
    assert normalise(as_typed(settings, FABRIC_VARIABLES)) == settings
