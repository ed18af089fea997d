"""What the remove playbook takes away, and what it leaves."""

import json
import time
from dataclasses import replace

import pytest

from lab import hosts
from lab.steps import as_host, commands, step, steps, write_files
from plugins.module_utils._gpufabric import paths
from plugins.module_utils._gpufabric.common import InputError
from plugins.plugin_utils._controller.run import chain
from plugins.plugin_utils._controller.run.progress import Memory, Run
from plugins.plugin_utils._controller.work.for_tasks import for_tasks
from plugins.plugin_utils._controller.work.items import Delete
from released import RECORDED, cases

STEPS = ["remove_rails", "remove_passthrough", "remove_stack", "remove_records"]


@pytest.fixture
def converged(host):
    """As release 0.1.1 left it, with no record of packages."""
    cases.installed(host)
    for path, file in json.loads((RECORDED / "files/installed.json").read_text()).items():
        host.write(path, "\n".join(file["lines"]).encode())
    return host


def deleted(planned):
    return {item.path for item in planned.items if isinstance(item, Delete)}


def asked_to_remove(tree, **variables):
    asked = {"names": [], "unless_needed": []}

    def resolve(removal):
        asked.update(removal)
        return {"removed": [], "dependents": [], "kept": [], "edited": [], "error": None}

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
    theirs = [paths.NCCL_CONF, "/etc/dkms/nvidia.conf", paths.COMMAND, paths.DNF_LOCKS]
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


def test_without_a_copy_the_operators_lines_are_all_that_is_left(converged):
    assert paths.NCCL_CONF in deleted(step(converged, "remove_stack"))
    converged.append(paths.NCCL_CONF, "NCCL_DEBUG=WARN")
    assert step(converged, "remove_stack").files == {paths.NCCL_CONF: "NCCL_DEBUG=WARN\n"}


def test_a_drain_comes_first_and_its_record_stays(converged):
    now = Run(as_host(converged, rdma_drain="slurm", rdma_remove_confirm=True), Memory()).start("remove_stack")
    assert now.drain
    assert now.items == []
    converged.write(paths.DRAIN_RECORD, '{"schema": 1}')
    records = {paths.OFED_RECORD, paths.DRIVER_RECORD, paths.RAIL_RECORD}
    assert deleted(step(converged, "remove_records")) == records


class TestOwnership:
    def test_what_the_operator_added_beside_the_driver_stays(self, converged):
        for name in ("nvlsm", "nvidia-imex", "nvidia-fabricmanager"):
            hosts.package(converged, name, f"{hosts.DRIVER}-1")
        assert asked_to_remove(converged)["names"] == ["doca-ofed", "nvidia-open"]
        converged.write(paths.PACKAGE_RECORD, '{"schema": 1, "packages": {"driver": ["nvidia-open", "nvidia-imex"]}}')
        assert asked_to_remove(converged)["names"] == ["doca-ofed", "nvidia-imex", "nvidia-open"]

    @pytest.mark.parametrize("record", [{}, {"version": "3.2.3", "state": "installing"}], ids=["0.2.0", "today's"])
    def test_a_record_alone_proves_nothing(self, host, record):
        host.write(paths.OFED_RECORD, json.dumps({"schema": 1, "source": "nvidia", **record}))
        host.write(paths.PACKAGE_RECORD, '{"schema": 1, "packages": {"doca": ["doca-ofed"]}}')
        hosts.package(host, "doca-ofed", "3.3.0-1")
        assert asked_to_remove(host)["names"] == []
        assert "doca-ofed stays" in step(host, "remove_stack").notes[0]

    def test_a_stack_that_was_only_handed_over_stays(self, host):
        cases.installed(host)
        for planned in steps(host, **cases.OURS).values():
            write_files(host, planned)
        assert asked_to_remove(host, **cases.OURS)["names"] == []

    def test_after_a_damaged_record_is_deleted_the_driver_goes_if_its_source_is_named(self, converged):
        converged.write(paths.PACKAGE_RECORD, '{"schema": 1, "packages": {"driver": ["nvidia-open"]}}')
        converged.path(paths.DRIVER_RECORD).unlink()
        assert "nvidia-open" in asked_to_remove(converged, nvidia_driver_source="nvidia")["names"]
        assert "nvidia-open stays" in step(converged, "remove_stack").notes[0]


@pytest.mark.parametrize(
    ("path", "text", "named"),
    [
        (f"{hosts.MODULES}/modules.dep", "updates/ko2iblnd.ko: updates/dkms/ib_core.ko", "the module ko2iblnd"),
        ("/proc/mounts", "a:/ /data nfs4 rw,proto=rdma 0 0", "NFS over RDMA (/data)"),
        ("/proc/7/comm", "opensm", "opensm (pid 7)"),
    ],
)
def test_what_stops_a_new_ofed_stops_its_removal(converged, path, text, named):
    def errors(**variables):
        outcome = {"removed": ["doca-ofed"], "dependents": [], "kept": [], "edited": [], "error": None}
        host = replace(as_host(converged, **variables), resolve_removal=lambda _: outcome)
        return chain.plan_steps(host, ["remove_preflight"])["remove_preflight"].errors

    assert errors() == []
    converged.append(path, text)
    assert named in errors()[0]
    assert errors(rdma_preflight_ignore="ofed_dependents") == []


@pytest.mark.parametrize("name", ["remove_preflight", *STEPS])
def test_no_step_acts_without_the_confirmation(converged, name):
    with pytest.raises(InputError, match="rdma_remove_confirm=true"):
        Run(as_host(converged), Memory()).start(name)
    Run(as_host(converged), Memory(), check_mode=True).start(name)


class TestNcclConf:
    THEIRS = "NCCL_P2P_DISABLE=1\nNCCL_IB_HCA=mlx5\nNCCL_DEBUG=WARN\n"

    def copy(self, host, text, when):
        path = f"{paths.NCCL_CONF}.77.{when}~"
        host.write(path, text.encode())
        return path

    @pytest.fixture
    def backup(self, host):
        """The host had a file of its own, which site has replaced."""
        hosts.hgx(host)
        host.write(paths.NCCL_CONF, self.THEIRS.encode())
        hosts.apply(host, nccl_adopt=True)
        return self.copy(host, self.THEIRS, time.strftime("%Y-%m-%d@%H:%M:%S"))

    @pytest.mark.parametrize("has_record", [True, False], ids=["today's", "0.2.0"])
    def test_the_copy_of_the_replaced_file_is_restored_and_no_other(self, host, backup, has_record):
        self.copy(host, "NCCL_IB_DISABLE=1", "2099-01-01@00:00:00" if has_record else "2023-03-01@10:00:00")
        if not has_record:
            host.path(paths.REPLACED_RECORD).unlink()
        planned = step(host, "remove_stack")
        assert commands(planned) == [f"cp {backup} {paths.NCCL_CONF}"]
        assert deleted(planned) == {backup}
        (restore,) = for_tasks(planned.items, planned.host.facts, False, str)["todo"]["restore_nccl_conf"]
        assert restore["replaces"] == paths.NCCL_CONF

    @pytest.mark.parametrize("when", ["2023-03-01@10:00:00", "2099-01-01@00:00:00"])
    def test_an_older_roles_copy_is_left_as_it_is(self, host, when):
        hosts.hgx(host)
        self.copy(host, "NCCL_IB_DISABLE=1", when)
        hosts.apply(host)
        planned = step(host, "remove_stack")
        assert (commands(planned), planned.files, deleted(planned)) == ([], {}, {paths.NCCL_CONF})

    def test_a_deleted_line_stays_deleted(self, host, backup):
        host.write(paths.NCCL_CONF, host.path(paths.NCCL_CONF).read_bytes().replace(b"NCCL_P2P_DISABLE=1\n", b""))
        assert step(host, "remove_stack").files == {paths.NCCL_CONF: "NCCL_IB_HCA=mlx5\nNCCL_DEBUG=WARN\n"}

    def test_the_operators_link_stays_and_its_target_loses_our_block(self, host):
        hosts.hgx(host)
        hosts.apply(host)
        host.path(paths.NCCL_CONF).rename(host.path("/shared.conf"))
        host.link(paths.NCCL_CONF, "/shared.conf")
        planned = step(host, "remove_stack")
        assert (planned.files, deleted(planned)) == ({paths.NCCL_CONF: ""}, set())
