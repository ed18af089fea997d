"""Preflight, busy hosts and reboots."""

import shutil
from dataclasses import replace

import pytest

from lab import hosts
from lab.host_tree import KERNEL, HostTree
from lab.steps import OFFERED, as_host, install_doca, step, write_files
from plugins.module_utils._gpufabric import paths
from plugins.module_utils._gpufabric.common import InputError
from plugins.module_utils._gpufabric.probe import tools
from plugins.plugin_utils._controller.run.preflight import preflight
from plugins.plugin_utils._controller.run.progress import Memory, Run
from released import RECORDED

JOB = "python (pid 4242) holds /dev/nvidia0"


@pytest.fixture
def host(host):
    return hosts.nvidia_nic(host)


def run(tree, earlier=None, can_reboot=True, **options):
    """The host as it is now, in a run whose last decision was `earlier`."""
    return Run(as_host(tree, **options), earlier.memory if earlier else Memory(), can_reboot=can_reboot)


def advance(tree, name, earlier=None, **options):
    return run(tree, earlier, **options).start(name)


def test_preflight_names_every_cause_at_once(host):
    host.write("/sys/firmware/efi/efivars/SecureBoot-8be4df61", b"\6\0\0\0\1")
    host.write(
        f"{hosts.MODULES}/modules.dep", "extra/ko2iblnd.ko: kernel/ib_core.ko\nupdates/nvme-rdma.ko: a/ib_core.ko"
    )
    host.write("/proc/mounts", "server:/ /data nfs4 rw,proto=rdma 0 0")
    hosts.start_process(host, "opensm")
    offered = {**OFFERED, f"linux-headers-{KERNEL}": []}
    full_disk = {"free_mib": {"/boot": 20}}
    with pytest.raises(InputError) as stop:
        preflight(as_host(host, offered, full_disk, nvidia_driver_version="580.1.02"))
    for cause in (
        "Secure Boot is on",
        "/boot has 20 MiB free",
        f"does not offer linux-headers-{KERNEL}",
        "does not offer nvidia-open 580.1.02 (it has 570.211.01, 580.95.05",
        "stack: the module ko2iblnd, opensm (pid 4242), NFS over RDMA (/data).",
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
        preflight(as_host(hosts.nvidia_nic(HostTree(tmp_path, **options))))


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
    hosts.start_process(host, *process)
    now = advance(host, "ofed")
    assert bool(now.memory.deferred) == busy
    assert bool(now.items) == (not busy)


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
    monkeypatch.setattr(tools, "run", lambda _, *argv, **__: answers.get(" ".join(argv)))
    assert advance(host, "ofed", rdma_busy_ignore=ignored).memory.deferred == why


def test_a_build_for_another_kernel_waits_for_jobs_too(host):
    host.files("/lib/modules/6.9.0", **{"modules.dep": ""})
    hosts.start_process(host, "python", "/dev/nvidia0")
    assert advance(host, "ofed", rdma_kernel="6.9.0").memory.deferred


def test_a_busy_host_still_gets_what_disturbs_nothing(host):
    hosts.start_process(host, "python", "/dev/nvidia0")
    now = advance(host, "host_tuning")
    assert now.memory.deferred == ""
    assert now.items


def test_a_drain_comes_first_and_a_job_that_outlasts_it_defers_the_host(host):
    hosts.start_process(host, "python", "/dev/nvidia0")
    draining = advance(host, "ofed", rdma_drain="slurm")
    assert draining.drain
    assert draining.items == []
    after = Run(as_host(host, rdma_drain="slurm"), replace(draining.memory, drained=True)).go_on("ofed")
    assert after.items == []
    assert after.memory.deferred == JOB


def test_a_host_that_was_resumed_is_drained_again(host):
    drained = Memory(drained=True)
    assert Run(as_host(host, rdma_drain="slurm"), drained).start("ofed").drain
    host.write(paths.DRAIN_RECORD, (RECORDED / "drain.json").read_text())
    assert not Run(as_host(host, rdma_drain="slurm"), drained).start("ofed").drain


def test_a_job_that_starts_after_the_gate_takes_all_work_away(host):
    hosts.build_tools(host)
    hosts.ofed(host)
    hosts.driver(host, stub=True)
    at_gate = advance(host, "peermem_build")
    assert at_gate.disruptive
    hosts.start_process(host, "python", "/dev/nvidia0")
    now = run(host, at_gate).go_on("peermem_build", before="build_driver")
    assert now.items == []
    assert now.memory.deferred == JOB


def test_a_deferral_ends_when_fresh_facts_show_an_idle_host(host):
    hosts.start_process(host, "python", "/dev/nvidia0")
    deferred = advance(host, "ofed")
    assert advance(host, "host_tuning", deferred).memory.deferred == JOB
    shutil.rmtree(host.path("/proc/4242"))
    assert run(host, deferred).start("host_tuning", facts_reused=True).memory.deferred == JOB
    later = advance(host, "host_tuning", deferred)
    assert later.items
    assert later.memory.deferrals == {"ofed": JOB}
    assert advance(host, "ofed", later).memory.deferrals == {}


def test_no_package_is_installed_while_its_record_is_unwritten(host):
    with pytest.raises(InputError, match=r"had no effect .*/var/lib/gpufabric/ofed\.json"):
        run(host, advance(host, "ofed")).go_on("ofed", before="doca")


def test_the_initramfs_is_asked_for_once(host):
    install_doca(host)
    write_files(host, step(host, "host_tuning"))
    facts = as_host(host).facts
    stale = {
        "boot": {**facts["boot"], "initramfs_stale": True},
        "kernel": {**facts["kernel"], "initramfs": "/boot/initrd"},
    }
    first = run(host, facts=stale).finish("ofed")
    assert first.request_initramfs
    assert not advance(host, "host_tuning", first, facts=stale).pending


def test_a_reboot_that_was_taken_is_not_taken_again(host):
    install_doca(host)
    assert run(host).before_reboot(only_if_owed=True).reboot
    hosts.load(host, "mlx_compat")
    assert not run(host).before_reboot(only_if_owed=True).reboot


@pytest.mark.parametrize(
    ("text", "cause"),
    [("NCCL_IB_HCA=mlx5_7", "nccl_adopt=true"), ("NCCL_IB_DISABLE=1", "because of NCCL_IB_DISABLE")],
)
@pytest.mark.parametrize("has_ports", [True, False])
def test_preflight_refuses_the_nccl_conf_that_would_be_refused_later(host, has_ports, text, cause):
    if has_ports:
        hosts.hgx(host)
    host.write("/etc/nccl.conf", "NCCL_DEBUG=WARN")
    preflight(as_host(host))
    host.write("/etc/nccl.conf", text)
    with pytest.raises(InputError, match=cause):
        preflight(as_host(host))
    preflight(as_host(host), skip_tags=["nccl"])
    preflight(as_host(host), tags=["preflight", "ofed"])


def test_preflight_refuses_a_program_that_is_in_the_commands_place(host):
    host.write(paths.COMMAND, "#!/bin/sh")
    with pytest.raises(InputError, match="was not written by this collection"):
        preflight(as_host(host, host_command_install=True))


def test_preflight_asks_for_community_general_only_if_a_module_is_to_be_loaded(host):
    hosts.ofed(host)
    hosts.driver(host)
    with pytest.raises(InputError, match=r"ansible-galaxy collection install community\.general"):
        preflight(as_host(host), has_modprobe=False)
    hosts.load(host, "nvidia_peermem")
    preflight(as_host(host), has_modprobe=False)


def test_an_owed_reboot_is_read_from_the_host(host):
    install_doca(host)
    assert "not the installed OFED's" in advance(host, "ofed").reboot
    assert not advance(host, "ofed", rdma_reboot_on_ofed=False).reboot
    assert not advance(host, "ofed", ofed_source="existing").reboot


def test_a_host_that_cannot_be_rebooted_reports_it(host):
    hosts.hgx(host)
    hosts.apply(host)
    install_doca(host)
    assert not advance(host, "ofed", can_reboot=False).reboot
    assert hosts.found_by_site(host) == {"reboot_pending"}
    # To anyone who only asks whether a job can run, the answer is no.
    assert not hosts.verdict(host)["passed"]


def test_a_job_that_starts_late_still_stops_the_reboot(host):
    assert run(host).before_reboot(only_if_owed=False).reboot
    hosts.start_process(host, "python", "/dev/nvidia0")
    now = run(host).before_reboot(only_if_owed=False)
    assert now.reboot == ""
    assert now.memory.deferred


def test_no_reboot_follows_a_failed_build(host):
    hosts.dkms_tree(host, "nvidia", "590.48.01", built=False)
    host.write("/var/lib/dkms/nvidia/590.48.01/build/make.log", "CC nv.o\nnv.c:9: error: first\nnv.c:12: error: second")
    with pytest.raises(InputError, match=r"nv\.c:9: error: first\n"):
        run(host).before_reboot(only_if_owed=False)


def test_work_that_has_no_effect_is_not_repeated(host):
    with pytest.raises(InputError, match="had no effect"):
        run(host, advance(host, "host_tuning")).finish("host_tuning")


def test_a_provisioned_host_is_not_taken_for_an_image(host):
    hosts.hgx(host)
    hosts.apply(host)
    with pytest.raises(InputError, match="provisioned host, not an image"):
        preflight(as_host(host, rdma_image=True))


def test_nor_is_a_host_at_work(host):
    host.write("/usr/bin/env", b"\x7fELF".ljust(18, b"\0") + b"\x3e\0")  # an image's architecture is its programs'
    hosts.start_process(host, "python", "/dev/nvidia0")
    with pytest.raises(InputError, match="host at work, not an image"):
        advance(host, "ofed", rdma_image=True)
