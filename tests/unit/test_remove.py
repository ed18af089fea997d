"""What the remove playbook takes away, and what it leaves."""

from dataclasses import replace

import pytest

from lab import hosts
from lab.steps import as_host, commands, step, steps, write_files
from plugins.module_utils._gpufabric import paths
from plugins.plugin_utils._controller.run import chain
from plugins.plugin_utils._controller.run.progress import Memory, Run
from plugins.plugin_utils._controller.work.items import Delete
from released import cases

STEPS = ["remove_rails", "remove_passthrough", "remove_stack", "remove_records"]
BACKUP = f"{paths.NCCL_CONF}.77.2026-01-02@03:04:05~"


@pytest.fixture
def converged(host):
    """As release 0.1.1 left it, with no record of packages."""
    cases.installed(host)
    for planned in steps(host, **cases.OURS).values():
        write_files(host, planned)
    return host


def deleted(planned):
    return {item.path for item in planned.items if isinstance(item, Delete)}


def asked_to_remove(tree, **variables):
    asked = {"names": [], "unless_needed": []}

    def resolve(removal):
        asked.update(removal)
        return {"removed": [], "dependents": [], "kept": [], "error": None}

    chain.plan_steps(replace(as_host(tree, **variables), resolve_removal=resolve), ["remove_stack"])
    return asked


@pytest.mark.parametrize("name", sorted(set(cases.CASES) - {"kubelet"}))
def test_every_file_that_site_writes_is_taken_away(name, tmp_path):
    tree, variables = cases.build(name, tmp_path)
    before, written = set(as_host(tree, **variables).facts["files"]), set()
    for planned in steps(tree, **variables).values():
        write_files(tree, planned)
        written |= {*planned.files, *planned.programs}
    gone = set()
    for planned in chain.plan_steps(as_host(tree, **variables), STEPS).values():
        assert planned.errors == []
        gone |= deleted(planned) | {command.removeprefix("rm ") for command in commands(planned)}
    assert written - before - gone <= {paths.DNF_LOCKS}


def test_a_file_of_the_same_name_that_is_not_ours_stays(converged):
    theirs = [paths.NCCL_CONF, paths.DKMS_OVERRIDE.format("nvidia"), paths.COMMAND, paths.DNF_LOCKS]
    for path in theirs:
        converged.write(path, "theirs")
    planned = step(converged, "remove_stack")
    assert not {*deleted(planned), *planned.files} & set(theirs)


def test_the_packages_of_an_earlier_release_are_known_by_its_records(converged):
    hosts.package(converged, "nvidia-container-toolkit", "1.17")
    names = asked_to_remove(converged)["names"]
    assert {"doca-ofed", "nvidia-open"} <= set(names)
    assert "nvidia-container-toolkit" not in names
    assert "nvidia-open" not in asked_to_remove(converged, nvidia_driver_source="existing")["names"]


def test_someone_elses_stack_stays(host):
    cases.installed(host)
    assert asked_to_remove(host)["names"] == []
    assert step(host, "remove_stack").items == []


def test_the_build_tools_stay_for_another_dkms_tree(converged):
    converged.write(paths.PACKAGE_RECORD, '{"schema": 1, "packages": {"build_tools": ["dkms"]}}')
    assert asked_to_remove(converged)["unless_needed"] == ["dkms"]
    hosts.dkms_tree(converged, "zfs", "2.2")
    assert asked_to_remove(converged)["unless_needed"] == []


def test_the_newest_copy_that_is_not_ours_is_restored(converged):
    converged.write(f"{paths.NCCL_CONF}.99.2025-01-02@03:04:05~", "older")
    converged.write(BACKUP, "NCCL_IB_HCA=mlx5")
    converged.write(f"{paths.NCCL_CONF}.5.2026-06-02@03:04:05~", converged.path(paths.NCCL_CONF).read_text())
    assert commands(step(converged, "remove_stack")) == [f"cp {BACKUP} {paths.NCCL_CONF}"]


def test_without_a_copy_the_operators_lines_are_all_that_is_left(converged):
    assert paths.NCCL_CONF in deleted(step(converged, "remove_stack"))
    converged.append(paths.NCCL_CONF, "NCCL_DEBUG=WARN")
    assert step(converged, "remove_stack").files == {paths.NCCL_CONF: "NCCL_DEBUG=WARN\n"}


def test_a_drain_comes_first_and_its_record_stays(converged):
    now = Run(as_host(converged, rdma_drain="slurm"), Memory()).start("remove_stack")
    assert now.drain
    assert now.items == []
    converged.write(paths.DRAIN_RECORD, '{"schema": 1}')
    records = {paths.OFED_RECORD, paths.DRIVER_RECORD, paths.RAIL_RECORD, paths.HARDWARE_RECORD}
    assert deleted(step(converged, "remove_records")) == records
