"""The story of the node gpu1, in order. The controller is on the other guest."""

import pytest

from lab.playbook import finding_ids, report
from lab.shell import CHECKOUT

DRAIN = {"rdma_drain": "slurm", "rdma_drain_host": "left"}


@pytest.fixture
def site(play, tmp_path):
    """Returns the report's status and all that was printed."""

    def run(**variables):
        text = play("site", "--limit", "right", **variables).text
        return report(tmp_path, "right")["status"], text

    return run


def state(guests):
    return guests[0].shell("sinfo --noheader --Node --nodes=gpu1 --format='%T %E'").strip()


def is_untouched(guest):
    return not guest.testinfra().package("doca-ofed").is_installed and guest.boots() == 1


def test_a_node_that_cannot_ask_its_controller_counts_as_busy(guests, site):
    guests[1].shell("systemctl stop munge")
    status, text = site()
    guests[1].shell("systemctl start munge")
    assert status == "deferred"
    assert "squeue fails here" in text
    assert is_untouched(guests[1])


def test_an_allocation_with_no_process_defers_it_though_slurm_is_off_the_path(guests, site):
    guests[1].shell(
        "mkdir -p /opt/slurm/bin /opt/slurm/sbin && mv /usr/bin/squeue /opt/slurm/bin &&"
        " mv /usr/sbin/slurmd-wlm /opt/slurm/sbin && ln -s /opt/slurm/sbin/slurmd-wlm /usr/sbin"
    )
    guests[0].shell("salloc --no-shell --nodelist=gpu1")
    status, text = site()
    assert status == "deferred"
    assert "Slurm job 1 is allocated here" in text
    assert is_untouched(guests[1])
    assert state(guests) == "mixed none"


def test_a_wrong_node_name_is_refused_before_any_drain(guests, site):
    status, text = site(**DRAIN, rdma_drain_node="right", fails=True)
    assert status == "failed"
    assert "no node named right. Set rdma_drain_node" in text
    assert state(guests) == "mixed none"


def test_a_job_that_outlasts_the_drain_lives_on(guests, site):
    status, _ = site(**DRAIN, rdma_drain_timeout=5)
    assert status == "deferred"
    assert state(guests) == "draining gpufabric.rdma"
    assert is_untouched(guests[1])
    assert guests[0].shell("squeue --noheader --format=%T") == "RUNNING\n"


def test_once_the_job_ends_it_is_provisioned_rebooted_and_resumed(guests, site):
    guests[0].shell("systemd-run --on-active=45 scancel 1")
    assert site(**DRAIN)[0] == "passed"
    assert guests[1].boots() == 2
    guests[0].wait_until("sinfo --noheader --nodes=gpu1 --states=idle --responding --format=%T | grep -x idle")
    assert guests[0].shell("srun --immediate=60 --nodelist=gpu1 hostname") == "right\n"


def test_an_administrators_drain_is_left_in_place(guests, site):
    guests[0].shell("scontrol update NodeName=gpu1 State=DRAIN Reason=fan")
    guests[1].shell("rmmod nvidia_peermem; dpkg --remove --force-depends doca-ofed")
    assert site(**DRAIN)[0] == "passed"
    assert state(guests) == "drained fan"
    assert guests[1].testinfra().package("doca-ofed").is_installed
    guests[0].shell("scontrol update NodeName=gpu1 State=RESUME")


def test_a_drain_that_someone_took_over_is_not_lifted_and_not_passed_over(guests, site, tmp_path):
    guests[0].shell("scontrol update NodeName=gpu1 State=DRAIN Reason='gpufabric.rdma, and then the fan'")
    guests[1].shell("""echo '{"schema": 1}' > /var/lib/gpufabric/drain.json""")
    assert "WARNING left_drained" in site(**DRAIN)[1]
    assert state(guests) == "drained gpufabric.rdma, and then the fan"
    guests[0].shell("scontrol update NodeName=gpu1 State=RESUME")
    site(**DRAIN)
    assert "left_drained" not in finding_ids(tmp_path, "right")


def test_the_health_check_lifts_only_its_own_drain(guests, site):
    site(host_command_install=True)
    guests[1].upload(CHECKOUT / "examples/slurm/health_check.sh", "/root/health_check.sh")

    def checked(before):
        guests[1].shell(f"{before}; env -i SLURMD_NODENAME=gpu1 sh /root/health_check.sh")
        return state(guests)

    assert checked("rmmod nvidia_peermem").startswith("drained gpufabric check: FAILED: peermem_missing")
    assert checked("modprobe nvidia_peermem").startswith("idle")
    assert checked("scontrol update NodeName=gpu1 State=DRAIN Reason=fan") == "drained fan"
    assert checked("rmmod nvidia_peermem") == "drained fan"
    guests[1].shell("modprobe nvidia_peermem; scontrol update NodeName=gpu1 State=RESUME")
