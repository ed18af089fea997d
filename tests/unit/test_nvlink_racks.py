"""IMEX, the driver's options and extra packages, and Slurm's view of the nodes."""

import os
import time

import pytest

from lab import hosts, nvidia_smi
from lab.actions import Controller, HostVars
from lab.host_tree import KERNEL, HostTree
from lab.steps import OFFERED, as_host, installs, step, write_files
from plugins.module_utils._gpufabric import paths
from plugins.module_utils._gpufabric.common import InputError
from plugins.module_utils._gpufabric.settings.variables import normalise
from plugins.plugin_utils._controller.ranges import host_list
from plugins.plugin_utils._controller.reports import slurm
from plugins.plugin_utils._controller.reports.hosts import HostOutcome, make_reports
from plugins.plugin_utils._controller.run.progress import Memory, Run

RACK = {"nvidia_driver_imex_group": "rack1", "nvidia_driver_imex_nodes": ["10.0.0.1", "10.0.0.2"]}
CLUSTER = "1a2b3c4d-0000-0000-0000-000000000001"


def tray(root, channel=True, nodes="10.0.0.1\n10.0.0.2", running=True):
    """A GB200 tray whose driver someone else has installed."""
    host = HostTree(root, root.name)
    hosts.rails(host, hosts.gpu_switches(host, 4, device="2941"))
    hosts.provision(host)
    host.write("/run/systemd/system/present", "")
    host.write("/proc/stat", f"btime {int(time.time()) - 60}")
    host.write("/proc/meminfo", "MemTotal: 1048576000 kB")
    host.write("/dev/nvidia-caps-imex-channels/channel0" if channel else "/dev/null", "")
    if nodes:
        host.write(paths.IMEX_NODES, nodes)
    hosts.enable_service(host, "nvidia-imex")
    if not running:
        host.path("/run/systemd/units/invocation:nvidia-imex.service").unlink()
    return host


def live(host, clique=7, **values):
    gpus = hosts.plan(host).topology.gpus
    return nvidia_smi.query(
        host.root / "tools", {gpu: {"cluster": CLUSTER, "clique": clique, **values} for gpu in gpus}
    )


def errors(host, **variables):
    return [item.id for item in hosts.findings(host, live(host), **variables) if item.severity == "error"]


@pytest.mark.parametrize(
    ("state", "variables", "expected"),
    [
        ({}, {}, []),
        ({}, RACK, []),
        ({"channel": False}, {}, ["imex_channel_missing"]),
        ({"running": False, "nodes": None}, {}, ["imex_down"]),
        ({"nodes": "10.0.0.1"}, RACK, ["imex_down"]),
    ],
)
def test_verify_fails_a_tray_that_nvlink_cannot_leave(tmp_path, state, variables, expected):
    assert errors(tray(tmp_path, **state), **variables) == expected


def test_a_scheduler_that_makes_the_channels_needs_none_on_an_idle_tray(tmp_path):
    host = tray(tmp_path, channel=False)
    host.write("/etc/slurm/slurm.conf", "SwitchType=switch/nvidia_imex")
    assert errors(host) == []


@pytest.mark.parametrize(("cliques", "named"), [((7, 7, 7), []), ((7, 7, 8), ["gpu2"]), ((7, 8), ["gpu0", "gpu1"])])
def test_a_tray_outside_its_domains_clique_is_named(tmp_path, cliques, named):
    trays = {f"gpu{n}": tray(tmp_path / f"gpu{n}") for n in range(len(cliques))}
    outcomes = {
        name: HostOutcome(hosts.verdict(host, live(host, clique), **RACK))
        for (name, host), clique in zip(trays.items(), cliques)
    }
    assert [
        report["host"] for report in make_reports(outcomes) if "nvlink_clique_mismatch" in str(report["findings"])
    ] == named


def test_the_node_list_is_the_whole_groups_in_one_order(host):
    hosts.hgx(host)
    controller = Controller(
        host, nvidia_driver_imex_group="rack1", groups={"all": ["node"], "rack1": ["tray10", "node", "tray9"]}
    )
    controller.variables["hostvars"] = HostVars(
        node=controller.variables, tray9={"ansible_host": "10.0.0.9"}, tray10={}
    )
    assert controller.run("rdma_settings")["settings"]["nvidia_driver_imex_nodes"] == ["node", "10.0.0.9", "tray10"]
    controller.variables["nvidia_driver_imex_group"] = "rack2"
    assert "in no inventory group of that name" in controller.run("rdma_settings")["msg"]


def test_imex_gets_its_list_and_its_channel_and_then_one_reboot(tmp_path):
    host = tray(tmp_path, channel=False, nodes=None, running=False)
    assert step(host, "nvidia_driver").items == []
    planned = step(host, "nvidia_driver", **RACK)
    assert planned.files[paths.IMEX_NODES] == "10.0.0.1\n10.0.0.2\n"
    assert 'options nvidia NVreg_CreateImexChannel0="1"' in planned.files[paths.DRIVER_OPTIONS]
    write_files(host, planned)
    assert (
        "NVreg_CreateImexChannel0" in Run(as_host(host, **RACK), Memory(rehearsed=True)).start("nvidia_driver").reboot
    )
    host.write("/proc/driver/nvidia/params", "CreateImexChannel0: 1")
    (item,) = step(host, "nvidia_driver", **RACK).items
    assert (item.name, item.state) == ("nvidia-imex", "started")


def test_a_new_list_restarts_imex_only_on_an_idle_tray(tmp_path):
    host = tray(tmp_path, nodes="10.0.0.1")
    assert step(host, "nvidia_driver", **RACK).items[-1].state == "restarted"
    hosts.start_process(host, "python3", holds="/dev/nvidia0")
    assert Run(as_host(host, **RACK), Memory(rehearsed=True)).start("nvidia_driver").items == []


def test_an_option_that_the_driver_does_not_show_costs_one_reboot_and_no_second(tmp_path):
    host, options = tray(tmp_path), {"nvidia_driver_options": {"RestrictProfilingToAdminUsers": False}}
    write_files(host, step(host, "nvidia_driver", **options))
    assert 'NVreg_RestrictProfilingToAdminUsers="0"' in host.path(paths.DRIVER_OPTIONS).read_text()
    assert "reboot_pending" in hosts.ids(hosts.findings(host))
    host.write("/proc/stat", f"btime {int(time.time()) + 60}")
    assert "reboot_pending" not in hosts.ids(hosts.findings(host))


@pytest.mark.parametrize("options", [{"NVreg_A": "1\ninstall nvidia /bin/true"}, {"NVreg_A B": 1}, {"NVreg_A": 'x"'}])
def test_an_option_stays_one_value_of_one_line(options):
    with pytest.raises(InputError, match="nvidia_driver_options must map"):
        normalise({"nvidia_driver_options": options})


def test_an_extra_package_that_has_the_drivers_version_is_installed_at_it(host):
    hosts.hgx(host)
    hosts.build_tools(host)
    hosts.ofed(host)
    offered = {**OFFERED, "libnvidia-encode": OFFERED["nvidia-open"], "nvidia-gds": ["13.0.1-1"]}
    planned = step(host, "nvidia_driver", offered=offered, nvidia_driver_extra_packages="libnvidia-encode, nvidia-gds")
    assert installs(planned) == ["nvidia-open=580.178.04-1", "libnvidia-encode=580.178.04-1", "nvidia-gds"]
    assert "nvidia_driver_extra_packages" in step(host, "nvidia_driver", nvidia_driver_extra_packages="dcgm").errors[0]


@pytest.mark.parametrize(("age", "builds"), [(100, ["build gdrdrv 2.5"]), (-100, [])])
def test_gdrcopy_is_built_again_if_it_is_older_than_the_driver(host, age, builds):
    hosts.hgx(host)
    hosts.working_stack(host)
    hosts.dkms_tree(host, "gdrdrv", "2.5")
    for folder, seconds in ((f"nvidia/{hosts.DRIVER}", 0), ("gdrdrv/2.5", age)):
        module = f"/var/lib/dkms/{folder}/{KERNEL}/x86_64/module/module.ko"
        host.write(module, "")
        os.utime(host.path(module), (0, 1e9 - seconds))
    planned = step(host, "peermem_build", nvidia_driver_extra_packages="gdrdrv-dkms")
    assert [str(item)[:16] for item in planned.items if str(item).startswith("build")] == builds
    assert "BUILD_DEPENDS[0]=nvidia\n" in planned.files["/etc/dkms/gdrdrv.conf"]
    assert step(host, "peermem_build").items == []


def test_slurm_gets_each_gpus_file_and_whole_socket_and_a_block_for_each_rack(tmp_path):
    summaries = {}
    for name, rack, values in (("gpu01", "rack1", {}), ("gpu02", "rack1", {}), ("gpu03", "rack-2", {"mig": "Enabled"})):
        host = tray(tmp_path / name)
        summaries[name] = hosts.verdict(host, live(host, **values), nvidia_driver_imex_group=rack)["summary"]
    files = {name: text.splitlines()[1:] for name, text in slurm.documents(summaries).items()}
    assert files["nodes.conf"][0].startswith("# Add gpu03 yourself")
    assert files["nodes.conf"][-1] == (
        "NodeName=gpu[01-02] Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=1003520 Gres=gpu:gb200:4"
    )
    assert files["gres.conf"][1:] == [
        f"NodeName=gpu[01-02] Name=gpu Type=gb200 File=/dev/nvidia{n} Cores={cores}"
        for n, cores in enumerate(["0-3", "0-3", "4-7", "4-7"])
    ]
    assert files["topology-block.conf"] == [
        "BlockName=rack1 Nodes=gpu[01-02]",
        "BlockName=rack_2 Nodes=gpu03",
        "BlockSizes=1",
    ]


def test_a_list_for_slurm_is_never_cut_short():
    assert (
        host_list([f"n{number}" for number in range(1, 20, 2)] + ["a1b", "a2b"])
        == "a1b,a2b,n[1,3,5,7,9,11,13,15,17,19]"
    )
