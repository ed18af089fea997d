"""Preflight, busy hosts and reboots."""

import pytest

from _gpufabric.common import InputError
from _gpufabric.probe.tree import Tree
from _gpufabric.stack import progress
from _gpufabric.stack.progress import Progress
from lab import hosts
from lab.host_tree import KERNEL, HostTree
from lab.steps import OFFERED, as_host, step, write_files


def advance(tree, name, before=None, can_reboot=True, worked=False, **options):
    host = as_host(tree, **options)
    return progress.advance(host, name, before or Progress(), worked=worked, check_mode=False, can_reboot=can_reboot)


def start(host, name, holds=None, command_line=""):
    host.files("/proc/4242", comm=name, cmdline=command_line)
    if holds:
        host.path("/proc/4242/fd").mkdir()
        host.path("/proc/4242/fd/3").symlink_to(holds)


def install_ofed_and_stop_before_the_reboot(host):
    hosts.build_tools(host)
    write_files(host, step(host, "ofed"))
    hosts.package(host, "doca-ofed", "3.2.3-1")
    hosts.install_module(host, "mlx_compat")
    hosts.load(host, "ib_core")


def test_preflight_names_every_cause_at_once(host):
    host.write("/sys/firmware/efi/efivars/SecureBoot-8be4df61", b"\6\0\0\0\1")
    host.write(
        f"{hosts.MODULES}/modules.dep", "extra/ko2iblnd.ko: kernel/ib_core.ko\nupdates/nvme-rdma.ko: a/ib_core.ko"
    )
    host.write("/proc/mounts", "server:/ /data nfs4 rw,proto=rdma 0 0")
    start(host, "opensm")
    offered = {**OFFERED, f"linux-headers-{KERNEL}": []}
    full_disk = {"free_mib": {"/boot": 20}}
    with pytest.raises(InputError) as stop:
        progress.preflight(as_host(host, offered, full_disk, nvidia_driver_version="580.1.02"))
    for cause in (
        "Secure Boot is on",
        "/boot has 20 MiB free",
        f"does not offer linux-headers-{KERNEL}",
        "does not offer nvidia-open 580.1.02 (it has 570.211.01, 580.95.05",
        "stack: the module ko2iblnd, the mount /data, opensm (pid 4242).",
    ):
        assert cause in str(stop.value)
    waived = step(host, "ofed", facts=full_disk, rdma_preflight_ignore="disk, secure_boot, ofed_dependents")
    assert waived.errors == []


def test_an_enrolled_key_passes_secure_boot(host):
    host.write("/sys/firmware/efi/efivars/SecureBoot-8be4df61", b"\6\0\0\0\1")
    host.write("/var/lib/dkms/mok.pub", b"certificate")
    host.write("/sys/firmware/efi/mok-variables/MokListRT", b"header certificate")
    assert step(host, "ofed").errors == []


@pytest.mark.parametrize("options", [{"system": ("ubuntu", "20.04")}, {"architecture": "ppc64le"}])
def test_an_unsupported_host_is_told_what_is_supported(tmp_path, options):
    with pytest.raises(InputError, match=r"not supported .* ubuntu 22\.04"):
        progress.preflight(as_host(HostTree(tmp_path, **options)))


@pytest.mark.parametrize(
    ("process", "busy"),
    [
        (("python", "/dev/nvidia0"), True),
        (("ib_write_bw", "/dev/infiniband/uverbs3"), True),
        (("slurmstepd", None, "slurmstepd: [17.batch]"), True),
        (("slurmstepd", None, "slurmstepd infinity"), False),
        (("nvidia-persiste", "/dev/nvidia0"), False),
        (("nv-hostengine", "/dev/nvidia0"), False),
        (("nv-fabricmanage", "/dev/nvidia0"), False),
    ],
)
def test_only_real_work_defers_a_host(host, process, busy):
    start(host, *process)
    now = advance(host, "ofed")
    assert (bool(now.deferred), bool(now.work)) == (busy, not busy)


@pytest.mark.parametrize(
    ("listing", "ignored", "why"),
    [
        ("JOBID\n", [], ""),
        ("JOBID\n17\n", [], "Slurm job 17 is allocated here"),
        ("", [], "slurmd (pid 99) holds unknown allocations, as squeue fails here"),
        ("", ["slurmd"], ""),
    ],
)
def test_slurm_is_asked_with_slurmds_own_squeue_and_silence_is_not_idleness(host, monkeypatch, listing, ignored, why):
    host.link("/run/systemd/units/invocation:slurmd.service", "/proc")
    host.write("/opt/slurm/sbin/slurmd", "")
    host.write("/opt/slurm/bin/squeue", "")
    host.write("/proc/99/environ", "HOME=/\0SLURM_CONF=/opt/slurm.conf\0")
    host.path("/proc/99/exe").symlink_to("/opt/slurm/sbin/slurmd")
    answers = {
        "systemctl show --property=MainPID --value slurmd": "99\n",
        "env SLURM_CONF=/opt/slurm.conf /opt/slurm/sbin/../bin/squeue --all --nodelist=localhost --format=%i": listing,
    }
    monkeypatch.setattr(Tree, "run", lambda _, *argv: answers.get(" ".join(argv)))
    assert advance(host, "ofed", rdma_busy_ignore=ignored).deferred == why


def test_a_build_for_another_kernel_waits_for_jobs_too(host):
    host.files("/lib/modules/6.9.0", **{"modules.dep": ""})
    start(host, "python", "/dev/nvidia0")
    assert advance(host, "ofed", rdma_kernel="6.9.0").deferred


def test_a_busy_host_still_gets_what_disturbs_nothing(host):
    start(host, "python", "/dev/nvidia0")
    now = advance(host, "host_tuning")
    assert (now.deferred, now.work[0]["kind"]) == ("", "files")


def test_a_drain_comes_first_and_a_job_that_outlasts_it_defers_the_host(host):
    start(host, "python", "/dev/nvidia0")
    draining = advance(host, "ofed", rdma_drain="slurm")
    assert draining.work[0] == {"kind": "drain"}
    after = advance(host, "ofed", draining, worked=True, rdma_drain="slurm")
    assert (after.work, after.deferred) == ([], "python (pid 4242) holds /dev/nvidia0")


def test_an_owed_reboot_is_read_from_the_host(host):
    install_ofed_and_stop_before_the_reboot(host)
    assert "not the installed OFED's" in advance(host, "ofed").reboot
    assert not advance(host, "ofed", rdma_reboot_on_ofed=False).reboot
    assert not advance(host, "ofed", ofed_source="existing").reboot


def test_case_32_a_host_that_cannot_be_rebooted_reports_it(host):
    hosts.hgx(host)
    hosts.apply(host)
    install_ofed_and_stop_before_the_reboot(host)
    assert not advance(host, "ofed", can_reboot=False).reboot
    assert {item.id for item in hosts.findings(host) if item.severity != "info"} == {
        "reboot_pending",
    }


def test_a_job_that_starts_late_still_stops_the_reboot(host):
    assert progress.before_reboot(as_host(host), Progress(), True).reboot
    start(host, "python", "/dev/nvidia0")
    now = progress.before_reboot(as_host(host), Progress(), True)
    assert (now.reboot, bool(now.deferred)) == ("", True)


def test_no_reboot_follows_a_failed_build(host):
    hosts.dkms_tree(host, "nvidia", "590.48.01", built=False)
    host.write("/var/lib/dkms/nvidia/590.48.01/build/make.log", "CC nv.o\nnv.c:9: error: first\nnv.c:12: error: second")
    with pytest.raises(InputError, match=r"nv\.c:9: error: first\n"):
        progress.before_reboot(as_host(host), Progress(), True)


def test_work_that_has_no_effect_is_not_repeated(host):
    with pytest.raises(InputError, match="had no effect"):
        advance(host, "host_tuning", advance(host, "host_tuning"), worked=True)


def test_a_provisioned_host_is_not_taken_for_an_image(host):
    hosts.hgx(host)
    hosts.apply(host)
    with pytest.raises(InputError, match="provisioned host, not an image"):
        progress.preflight(as_host(host, rdma_image=True))


def test_nor_is_a_host_at_work(host):
    host.write("/usr/bin/env", b"\x7fELF".ljust(18, b"\0") + b"\x3e\0")  # an image's architecture is its programs'
    start(host, "python", "/dev/nvidia0")
    with pytest.raises(InputError, match="host at work, not an image"):
        advance(host, "ofed", rdma_image=True)
