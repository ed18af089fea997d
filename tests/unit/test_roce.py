"""Against recorded and documented output: no real NIC has been set."""

import pytest

from lab import hosts
from lab.host_tree import ROCE
from lab.steps import as_host, commands, step
from plugins.module_utils._gpufabric.checks.verdict import verify
from plugins.module_utils._gpufabric.common import InputError
from plugins.module_utils._gpufabric.nic_tools import parse_mlnx_qos, parse_mlxconfig
from plugins.module_utils._gpufabric.settings.variables import normalise

UNIT = "/etc/systemd/system/gpufabric-roce.service"
LOSSLESS = {"trust": "dscp", "pfc": [3], "priorities": {"26": 3}, "ecn": [3], "cnp_dscp": 48}
QUERY = """\
Device #1:
Configurations:                    Default         Current         Next Boot
*        LINK_TYPE_P1              IB(1)           IB(1)           ETH(2)
  RO     NUM_OF_VFS                0               0               0
The '*' shows parameters with next value different from default/current value.
"""


@pytest.fixture
def card(host):
    (function,) = hosts.rails(host, hosts.gpu_switches(host, 1), ROCE, netdev="rail0")
    host.write(UNIT, "")
    return function.address


def test_the_captures(captures):
    assert parse_mlnx_qos((captures / "mlnx_qos/spiderpool-pfc5.txt").read_text())["pfc"] == [5]
    settings = parse_mlxconfig((captures / "mlxconfig/igx-link-type.txt").read_text())
    assert list(settings) == ["LINK_TYPE_P1", "LINK_TYPE_P2"]
    assert settings["LINK_TYPE_P2"]["next_boot"] == "IB(1)"


def test_mlxconfig_with_marks_before_a_name():
    settings = parse_mlxconfig(QUERY)
    assert settings["LINK_TYPE_P1"] == {"default": "IB(1)", "current": "IB(1)", "next_boot": "ETH(2)"}
    assert settings["NUM_OF_VFS"]["current"] == "0"


def test_a_dscp_map_that_wraps():
    text = "Priority trust state: dscp\n\tprio:3 dscp:31,26,\n\tprio:3 dscp:08,\n\tenabled   0 0 0 1 0 0 0 0 \n"
    assert parse_mlnx_qos(text) == {"trust": "dscp", "pfc": [3], "priorities": {"31": 3, "26": 3, "8": 3}}
    assert parse_mlnx_qos("Priority trust state is not supported on your system") is None


@pytest.mark.usefixtures("card")
def test_the_unit_and_nccl_conf_use_one_class(host):
    variables = {"roce_qos": True, "roce_dscp": 40, "roce_priority": 5}
    unit = step(host, "roce", **variables).files[UNIT]
    for part in (
        "--trust dscp --pfc 0,0,0,0,0,1,0,0",
        "set,40,5",
        "rail0/ecn/roce_rp/enable/5",
        "-d mlx5_0 -p 1 -t 162",
    ):
        assert part in unit
    assert hosts.conf_keys(hosts.plan(host, **variables))["NCCL_IB_TC"] == "162"
    with pytest.raises(InputError, match="NCCL_IB_TC is 162"):
        normalise({**variables, "nccl_settings": {"NCCL_IB_TC": 106}})


@pytest.mark.usefixtures("card")
@pytest.mark.parametrize("change", [{}, {"trust": "pcp"}, {"pfc": []}, {"priorities": {"26": 0}}, {"ecn": []}])
def test_drift_is_reported_and_mended(host, change):
    services = {"gpufabric-roce": {"enabled": True, "active": True}}
    options = {"facts": {"qos": {"rail0": {**LOSSLESS, **change}}, "services": services}, "roce_qos": True}
    seen = as_host(host, **options)
    reported = "qos_drift" in {item["id"] for item in verify(seen.facts, seen.settings)["findings"]}
    assert reported == step(host, "roce", **options).disruptive == bool(change)


@pytest.mark.usefixtures("card")
@pytest.mark.parametrize(("shown", "drifted"), [("", True), ("Global tclass=0", True), ("Global tclass=106", False)])
def test_the_whole_port_gets_the_class(host, shown, drifted):
    host.write("/sys/class/infiniband/mlx5_0/tc/1/traffic_class", shown)
    services = {"gpufabric-roce": {"enabled": True, "active": True}}
    facts = {"qos": {"rail0": LOSSLESS}, "services": services}
    planned = step(host, "roce", facts=facts, roce_qos=True)
    assert "echo 106 > /sys/class/infiniband/mlx5_0/tc/1/traffic_class" in planned.files[UNIT]
    reported = hosts.subjects(hosts.findings(host, facts, roce_qos=True), "qos_drift") == ["mlx5_0:1"]
    assert reported == planned.disruptive == drifted


def test_firmware_is_set_by_next_boot_and_pending_by_current(host, card):
    facts = {"firmware": {"tool": "mstconfig", "cards": {card: parse_mlxconfig(QUERY)}}}
    planned = step(host, "roce", facts=facts, roce_firmware={"link_type_p1": "eth", "NUM_OF_VFS": 8})
    assert commands(planned) == [f"mstconfig -d {card} --yes set NUM_OF_VFS=8"]
    seen = as_host(host, facts=facts)
    assert card in [
        item["subject"] for item in verify(seen.facts, seen.settings)["findings"] if item["id"] == "reboot_pending"
    ]
    assert "shows no LINK_TYPE_P2" in step(host, "roce", facts=facts, roce_firmware={"LINK_TYPE_P2": 2}).errors[0]


def test_a_long_name_a_hexadecimal_value_and_an_unknown_current_one(host, card):
    name = "ROCE_CC_" + "X" * 40
    rows = f"        {name}16              16              16\n        NUM_PF_MSIX       63       N/A        63\n"
    facts = {"firmware": {"tool": "mstconfig", "cards": {card: parse_mlxconfig(QUERY.split("*")[0] + rows, [name])}}}
    planned = step(host, "roce", facts=facts, roce_firmware={name: "0x10", "NUM_PF_MSIX": 63})
    assert (planned.errors, commands(planned)) == ([], [])
    assert hosts.subjects(hosts.findings(host, facts), "reboot_pending") == []
