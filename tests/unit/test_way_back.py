"""An upgrade records the version that works, and goes back to it."""

import shutil

import pytest

from lab import hosts
from lab.steps import as_host, installs, step, write_files
from plugins.module_utils._gpufabric import paths
from plugins.plugin_utils._controller.install import way_back
from plugins.plugin_utils._controller.install.record import DRIVER
from released import cases

EARLIER = f"nvidia_driver_source=nvidia, nvidia_driver_version={hosts.OLDER_DRIVER}, nvidia_driver_modules=open"


@pytest.fixture
def converged(host):
    cases.installed(host)
    for name in ("ofed", "nvidia_driver"):
        write_files(host, step(host, name, **cases.OURS))
    return host


def test_the_record_comes_before_any_other_work(converged):
    planned = step(converged, "nvidia_driver", nvidia_driver_branch=595)
    assert str(planned.items[0]) == f"write {paths.DRIVER_EARLIER}"
    assert planned.earlier_version == EARLIER


def test_someone_elses_driver_is_not_recorded(host):
    hosts.working_stack(host, hosts.OLDER_DRIVER)
    write_files(host, step(host, "nvidia_driver", nvidia_driver_source="nvidia", nvidia_driver_branch=595))
    assert paths.DRIVER_EARLIER not in step(host, "nvidia_driver", nvidia_driver_branch=595).files
    assert installs(step(host, "nvidia_driver_restore")) == []


def test_a_failed_upgrade_is_reported_until_it_is_undone(converged):
    assert "upgrade_unfinished" not in hosts.ids(hosts.findings(converged))
    write_files(converged, step(converged, "nvidia_driver", nvidia_driver_branch=595))
    hosts.package(converged, "nvidia-open", "595.91.07-1")
    assert "upgrade_unfinished" in hosts.ids(hosts.findings(converged))
    assert way_back.outcome(DRIVER, as_host(converged), EARLIER).endswith(
        f"could not be restored. To go back, run site with {EARLIER}."
    )
    assert installs(step(converged, "nvidia_driver_restore", nvidia_driver_branch=595)) == ["nvidia-open=580.95.05-1"]


def test_a_second_attempt_keeps_the_first_record(converged):
    write_files(converged, step(converged, "nvidia_driver", nvidia_driver_branch=595))
    planned = step(converged, "nvidia_driver", nvidia_driver_branch=570)
    assert planned.earlier_version == EARLIER
    assert paths.DRIVER_EARLIER not in planned.files


@pytest.mark.parametrize("source", ["nvidia", "existing"])
def test_the_record_goes_once_nothing_is_left_to_install(converged, source):
    write_files(converged, step(converged, "ofed", offered=None, ofed_version="3.3.0"))
    assert "doca-ofed=3.2.3-1" in converged.path(paths.OFED_EARLIER).read_text()
    assert (
        str(step(converged, "ofed", ofed_source=source, ofed_version="3.2.3").items[-1])
        == f"delete {paths.OFED_EARLIER}"
    )


@pytest.mark.parametrize(
    ("role", "change", "tree", "metapackage", "record"),
    [
        ("ofed", {"ofed_version": "3.3.0"}, "mlnx-ofed-kernel", "doca-ofed=3.2.3-1", paths.OFED_EARLIER),
        ("nvidia_driver", {"nvidia_driver_branch": 595}, "nvidia", "nvidia-open=580.95.05-1", paths.DRIVER_EARLIER),
    ],
)
def test_a_version_whose_sources_were_removed_by_force_is_not_taken_for_restored(
    converged, role, change, tree, metapackage, record
):
    write_files(converged, step(converged, role, offered=None, **change))
    assert f"delete {record}" in map(str, step(converged, f"{role}_restore").items)
    shutil.rmtree(converged.path(f"/var/lib/dkms/{tree}"))
    planned = step(converged, f"{role}_restore")
    assert installs(planned) == [metapackage]
    assert any(getattr(item, "clears_up", False) for item in planned.items)
    assert f"delete {record}" not in map(str, planned.items)
