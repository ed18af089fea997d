"""Life after the first run: new kernels, new versions and a build that fails.

One host's story, in order.
"""

import pytest

from lab import debian, playbook
from lab.image import kernel
from lab.packages import BROKEN_DOCA, BROKEN_DRIVER, DOCA_WITH_BROKEN_ISER
from lab.playbook import finding_ids, report

pytestmark = pytest.mark.converged
SET = ["nvidia-open", "nvidia-kernel-open-dkms", "nvidia-persistenced"]
SYMBOL = "ib_register_peer_memory_client"


def second_kernel():
    return kernel().replace("-amd64", "-cloud-amd64")


def imported(node, release):
    return node.run("modprobe --dump-modversions /lib/modules/%s/updates/dkms/nvidia-peermem.ko", release).stdout


def exported(node, release):
    return node.check_output("grep %s /usr/src/ofa_kernel/x86_64/%s/Module.symvers", SYMBOL, release).split()[0]


@pytest.mark.parametrize("version", ["620.40.02", "580.95.05"], ids=["up", "down"])
def test_a_deliberate_change_moves_the_whole_set(play, node, version):
    play("site", nvidia_driver_version=version)
    assert {node.package(name).version for name in SET} == {f"{version}-1"}
    assert "Inst " not in node.check_output("apt-get --simulate dist-upgrade")


def test_the_newer_driver_in_the_repository_changes_nothing(play):
    assert play("site").count("changed") == 0


def test_a_new_ofed_has_the_driver_built_against_it(play, node):
    old = exported(node, kernel())
    play("site", ofed_version="3.3.0")
    assert node.package("doca-ofed").version == "3.3.0-1"
    assert exported(node, kernel()) != old
    assert f"{exported(node, kernel())}\t{SYMBOL}" in imported(node, kernel())


def test_dkms_alone_builds_ofed_and_then_the_driver_for_a_new_kernel(machine, node):
    second = second_kernel()
    debian.install_from_debian_13(machine, "dkms")  # NVIDIA's real driver brings one as new
    # Only the headers are installed. DKMS skips depmod without this file, which the kernel's own package would make.
    machine.shell(f"mkdir /lib/modules/{second} && touch /lib/modules/{second}/modules.dep")
    debian.install(machine, f"linux-headers-{second}")
    assert f"{exported(node, second)}\t{SYMBOL}" in imported(node, second)
    assert node.file(f"/lib/modules/{second}/updates/dkms/ib_iser.ko").exists


def test_an_ofed_that_fails_on_a_kernel_does_not_cost_the_driver(machine, node):
    second, source = second_kernel(), "/usr/src/mlnx-ofed-kernel-26.01/mlx_compat.c"
    machine.shell(
        f"dkms remove nvidia/580.95.05 -k {second} && dkms remove mlnx-ofed-kernel/26.01 -k {second}"
        f" && rm -r /usr/src/ofa_kernel*/x86_64/{second} && echo '#error too new' >> {source}"
    )
    assert node.run("dkms autoinstall -k %s", second).failed
    machine.shell(f"sed -i '$d' {source}")
    assert node.check_output("modinfo -k %s -F version nvidia", second) == "580.95.05"


def test_a_driver_built_against_another_kernels_ofed_is_mended(play, machine, node, tmp_path):
    variables = {"rdma_kernel": second_kernel(), "ofed_version": "3.3.0"}
    play("verify", fails=True, **variables)
    assert finding_ids(tmp_path, machine.name, "error") == {"peermem_mismatch"}
    play("site", **variables)
    assert f"{exported(node, second_kernel())}\t{SYMBOL}" in imported(node, second_kernel())


@pytest.mark.parametrize(
    ("variables", "earlier"),
    [
        ({"nvidia_driver_version": BROKEN_DRIVER, "ofed_version": "3.3.0"}, "nvidia_driver_version=580.95.05"),
        ({"ofed_version": BROKEN_DOCA}, "doca_ofed_package=doca-ofed=3.3.0-1"),
        ({"ofed_version": DOCA_WITH_BROKEN_ISER}, "doca_ofed_package=doca-ofed=3.3.0-1"),
    ],
    ids=["driver", "OFED, on trial", "iSER, halfway"],
)
def test_a_failed_build_gives_its_first_error_and_the_earlier_version_back(
    play, machine, node, tmp_path, variables, earlier
):
    run = play("site", **variables, fails=True)
    (finding,) = report(tmp_path, machine.name)["findings"]
    first, *_, last = finding["message"].splitlines()
    assert "no_such_symbol" in first
    assert last.startswith("The earlier version was restored")
    assert earlier in last
    assert "RUNNING HANDLER" not in run.output
    assert node.check_output("dpkg --audit") == ""
    assert {node.package(name).version for name in SET} == {"580.95.05-1"}
    assert f"{exported(node, kernel())}\t{SYMBOL}" in imported(node, kernel())
    assert play("site", ofed_version="3.3.0").count("changed") == 0


def test_an_older_doca_takes_what_it_bundles_along(play, node):
    play("site", ofed_version="3.2.3")
    assert [node.package(name).version for name in ("doca-ofed", "mft", "ucx")] == ["3.2.3-1", "4.34.1-1", "1.25.10-1"]


def test_a_compute_only_driver_comes_without_the_desktops_metapackage(containers, tmp_path):
    (bare,), inventory = containers("compute")
    playbook.play("site", inventory, cwd=tmp_path, nvidia_driver_compute_only=True)
    names = ["nvidia-open", "nvidia-driver-cuda", "nvidia-kernel-open-dkms", "nvidia-persistenced"]
    assert [name for name in names if bare.testinfra().package(name).is_installed] == names[1:]
