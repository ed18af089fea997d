"""The pinned hosts get the bytes that release 0.1.1 gave them."""

import json
from unittest import mock

import pytest

from lab import hosts
from lab.host_tree import KERNEL, HostTree
from lab.steps import OFFERED, as_host, steps
from plugins.module_utils._gpufabric import paths
from plugins.plugin_utils._controller.infiniband.survey import Inventory, subnet_of, survey
from plugins.plugin_utils._controller.run import chain
from plugins.plugin_utils._controller.run.progress import Memory, Run
from plugins.plugin_utils._controller.run.scheduler import scheduler
from plugins.plugin_utils._controller.work import templates
from plugins.plugin_utils._controller.work.items import KubeletConfig, Write, name_of
from released import RECORDED, cases, changes
from released.planning import planned


def recorded_files(name):
    files = json.loads((RECORDED / "files" / f"{name}.json").read_text())
    return {path: (file["mode"], "\n".join(file["lines"])) for path, file in files.items()}


def give_recorded_files(name, tree):
    for path, (mode, text) in recorded_files(name).items():
        tree.write(path, text.encode())
        tree.path(path).chmod(int(mode, 8))


def written(by_name):
    return [item for step in by_name.values() for item in step.items if isinstance(item, (Write, KubeletConfig))]


@pytest.mark.parametrize("name", cases.CASES)
def test_every_file_has_the_same_bytes_and_mode(name, tmp_path):
    files = {}
    for item in written(planned(name, *cases.build(name, tmp_path))):
        text = item.content
        for variable in ("rdma_mirror_username", "rdma_mirror_password"):
            text = text.replace(f"<{variable}>", cases.MIRROR[variable])
        files[item.path] = (item.mode, text)
    recorded = recorded_files(name)
    for path in changes.EXTENDED_FILES & set(recorded):
        (mode, text), (old_mode, old_text) = files.pop(path), recorded.pop(path)
        assert mode == old_mode
        assert set(old_text.splitlines()) < set(text.splitlines())
    for path in changes.GROWN_RECORDS & set(recorded):
        assert json.loads(recorded.pop(path)[1]).items() <= json.loads(files.pop(path)[1]).items()
    for path in changes.LOCKS & set(files):
        (_, text), (_, old_text) = files.pop(path), recorded.pop(path)
        assert set(old_text.splitlines()) <= set(text.splitlines())
    for path in (changes.DKMS_OVERRIDE, *changes.NEW_FILES):
        files.pop(path, None)
    recorded.pop(changes.DKMS_OVERRIDE, None)
    assert files == recorded


@pytest.mark.parametrize("name", cases.CASES)
def test_no_file_or_record_of_that_release_is_written_again(name, tmp_path):
    tree, variables = cases.build(name, tmp_path)
    give_recorded_files(name, tree)
    again = {item.path for item in written(planned(name, tree, variables))}
    # These hosts have that release's files and not its packages, so most of them are due a first install.
    assert again & set(recorded_files(name)) <= {*changes.CHANGED_FILES, *changes.GROWN_RECORDS, *changes.LOCKS}


def test_a_host_that_it_converged_gets_no_drain_or_reboot(tmp_path):
    tree, variables = cases.build("installed", tmp_path)
    give_recorded_files("installed", tree)
    run = Run(as_host(tree, **variables, rdma_drain="slurm"), Memory())
    for name in chain.CHAIN:
        now = run.start(name)
        assert not any([now.disruptive, now.drain, now.reboot, now.initramfs])
        assert set(map(name_of, now.items)) <= changes.CHANGED_FILES


def test_its_drain_can_be_undone(host):
    host.write(paths.DRAIN_RECORD, (RECORDED / "drain.json").read_text())
    drains = scheduler(as_host(host))
    assert drains.drained_by_us
    assert drains.commands.resume == ["scontrol", "update", "NodeName=gpu01", "State=RESUME"]


def infiniband_steps(tree):
    hosts.rails(tree, hosts.gpu_switches(tree, 2))
    hosts.package(tree, "infiniband-diags", "44")
    tree.write("/run/systemd/system/exists", "")
    host = as_host(tree, facts={"subnet_managers": {"mlx5_0:1": {"guid": None, "priority": None}}})
    inventory = Inventory("node", {"subnet_managers": ["node"]})
    host.subnet = subnet_of(host.settings, inventory, {"node": survey(host, inventory)})
    return chain.plan_steps(host, ["cabling", "subnet_manager"])


def test_between_them_the_hosts_use_every_template(tmp_path, monkeypatch):
    render = mock.Mock(wraps=templates.render)
    monkeypatch.setattr(templates, "render", render)
    for name in cases.CASES:
        planned(name, *cases.build(name, tmp_path / name))
    for system in (cases.UBUNTU, cases.ROCKY):
        host = HostTree(tmp_path / "proxied" / system[0], system=system)
        hosts.package(host, "linux-image-generic", "1")
        host.write(f"/boot/initramfs-{KERNEL}.img", "")
        for tree in ("mlnx-ofed-kernel", "iser"):
            hosts.dkms_tree(host, tree, "25.10")
        steps(
            host,
            offered={**OFFERED, "dkms": []},
            ofed_source="nvidia",
            rdma_proxy="http://proxy.example.org",
            rdma_kernel_hold=True,
            host_command_check_minutes=5,
            rdma_ibgda=True,
        )
    infiniband_steps(HostTree(tmp_path / "manager"))
    released = {path for name, path in templates.OURS.items() if not name.startswith(changes.NEW_TEMPLATES)}
    assert released - {call.args[0] for call in render.call_args_list} == set()
