"""The file: what is kept of someone else's, and how any file is judged."""

import pytest

from lab import hosts
from lab.host_tree import ROCE
from lab.hosts import conf_keys, findings, ids, plan
from plugins.module_utils._gpufabric.fabric.nccl_conf import BEGIN, END

RIGHT = "NCCL_IB_HCA==mlx5_0:1,mlx5_1:1"


@pytest.fixture(autouse=True)
def _two_rails_and_storage(host):
    hosts.rails(host, hosts.gpu_switches(host, 2), ROCE)
    host.nic("mlx5_10", host.socket(0), ROCE, device="101d", address="198.51.100.2/24")
    hosts.working_stack(host)


def test_comments_stand_on_lines_of_their_own(host):
    lines = plan(host, nccl_net_gdr_level="pix", nccl_settings={"NCCL_IB_TC": 106}).conf.splitlines()
    assert [line for line in lines if "=" in line] == [RIGHT, "NCCL_NET_GDR_LEVEL=PIX", "NCCL_IB_TC=106"]
    assert all(line.startswith("#") for line in lines if "#" in line)


def test_a_change_to_a_foreign_list_stops_with_a_diff(host):
    host.write("/etc/nccl.conf", "NCCL_IB_HCA=mlx5_10\nNCCL_IB_TC=106")
    (blocker,) = plan(host).blockers
    assert f"-NCCL_IB_HCA=mlx5_10\n+{RIGHT}" in blocker.message
    assert "nccl_adopt" in blocker.remedy


def test_adoption_keeps_other_keys_and_comments_for_good(host):
    host.write("/etc/nccl.conf", "# lossless class\r\nNCCL_IB_TC=106\r\nexport NCCL_IB_GID_INDEX=1\r")
    adopted = hosts.apply(host, nccl_adopt=True)
    assert adopted.conf.endswith("# lossless class\nNCCL_IB_TC=106\n")
    assert "GID_INDEX" not in adopted.conf
    assert plan(host).conf == adopted.conf


def test_a_file_with_no_fabric_key_needs_no_adoption(host):
    host.write("/etc/nccl.conf", "NCCL_DEBUG=WARN")
    assert conf_keys(plan(host))["NCCL_DEBUG"] == "WARN"


def test_a_setting_that_is_taken_away_leaves_the_file(host):
    hosts.apply(host, nccl_settings={"NCCL_DEBUG": "INFO"})
    assert "NCCL_DEBUG" not in plan(host).conf


def test_a_kept_key_that_defeats_the_plan_stops_it(host):
    host.write("/etc/nccl.conf", "NCCL_IB_DISABLE=1")
    assert "NCCL_IB_DISABLE" in plan(host).blockers[0].message


def test_an_unknown_key_is_written_with_the_nearest_known_one(host):
    planned = plan(host, nccl_settings={"NCCL_IB_TIMOUT": 22})
    assert conf_keys(planned)["NCCL_IB_TIMOUT"] == "22"
    assert "NCCL_IB_TIMEOUT" in planned.findings[0].message


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (RIGHT, []),
        ("NCCL_IB_HCA=^=mlx5_10", []),
        ("NCCL_IB_HCA==mlx5_1,mlx5_0\nNCCL_IB_GID_INDEX=3", []),
        ("NCCL_IB_HCA=mlx5_0,mlx5_1", ["nccl_conf_drift"]),
        ("NCCL_IB_HCA==mlx5_0", ["nccl_conf_drift"]),
        (f"export {RIGHT}", ["nccl_conf_drift", "nccl_line_ignored"]),
        ('NCCL_IB_HCA="=mlx5_0,mlx5_1"', ["nccl_conf_drift", "nccl_line_ignored"]),
        ("NCCL_IB_HCA==mlx5_0,mlx5_1\r", ["nccl_conf_drift", "nccl_line_ignored"]),
        (f"{RIGHT}\nNCCL_IB_HCA=mlx5_10", ["nccl_line_ignored"]),
        (f"NCCL_IB_HCA=mlx5_10\n{RIGHT}", ["nccl_conf_drift", "nccl_line_ignored"]),
        (f"{RIGHT}\nNCCL_IB_GID_INDEX=2", ["gid_mismatch", "gid_mismatch"]),
        (f"{RIGHT}\nNCCL_NET=Socket", ["nccl_conf_drift"]),
    ],
)
def test_a_file_is_judged_as_nccl_reads_it(host, text, expected):
    host.write("/etc/nccl.conf", text)
    assert ids(findings(host)) == expected


def test_no_file_is_drift_where_nccl_would_take_storage(host):
    assert ids(findings(host)) == ["nccl_conf_drift"]


@pytest.mark.parametrize("path", ["/etc/environment", "/etc/profile.d/nccl.sh"])
def test_the_environment_overrides_the_file(host, path):
    hosts.apply(host)
    host.write(path, 'export NCCL_IB_HCA="mlx5"\n# NCCL_IB_GID_INDEX=3')
    assert [(item.id, item.subject) for item in findings(host)] == [
        ("nccl_misconfigured", path),
        ("nccl_env_override", path),
    ]


@pytest.mark.parametrize("end", ["", f"{END} \n", f"{END}\r\n"], ids=["lost", "space", "CRLF"])
def test_the_lines_below_the_block_outlive_damage_to_its_end(host, end):
    ours = hosts.apply(host).conf
    host.write("/etc/nccl.conf", ours.replace(f"{END}\n", end) + "# lossless class\nNCCL_IB_TC=106")
    assert plan(host).conf.startswith(ours)
    assert plan(host).conf.endswith("\n# lossless class\nNCCL_IB_TC=106\n")


def test_a_gid_index_below_the_block_is_not_removed_unasked(host):
    host.write("/etc/nccl.conf", hosts.apply(host).conf + "NCCL_IB_GID_INDEX=3")
    (blocker,) = plan(host).blockers
    assert "NCCL_IB_GID_INDEX=3" in blocker.message
    assert "GID_INDEX" not in plan(host, nccl_adopt=True).conf


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("# caf\u00e9\nNCCL_IB_TC=106\n".encode("latin-1"), "UTF-8"),
        ("NCCL_IB_HCA=mlx5_10\n".encode("utf-16"), "UTF-"),
        (b"# ours\rNCCL_IB_HCA=mlx5_10\r", "CR alone"),
        (BEGIN.replace("schema 1", "schema 2").encode(), "newer release"),
    ],
)
def test_what_cannot_be_kept_whole_is_refused_even_with_adoption(host, content, cause):
    host.write("/etc/nccl.conf", content)
    planned = plan(host, nccl_adopt=True)
    assert planned.conf is None
    assert cause in planned.blockers[0].message + planned.blockers[0].remedy
