"""Every form of a verdict says what was not checked, and says a fleet's findings once and for the right hosts."""

import pytest

from lab import hosts
from lab.host_tree import ROCE, HostTree
from plugins.module_utils._gpufabric.output.metrics import metrics_text
from plugins.module_utils._gpufabric.probe.host import probe
from plugins.plugin_utils._controller.reports.cables import documents
from plugins.plugin_utils._controller.reports.hosts import HostOutcome, make_reports
from plugins.plugin_utils._controller.reports.junit import junit
from plugins.plugin_utils._controller.reports.page import page
from plugins.plugin_utils._controller.reports.terminal import run_text


@pytest.fixture
def build(tmp_path):
    def make(name, **options):
        host = HostTree(tmp_path / name)
        hosts.rails(host, hosts.gpu_switches(host, 2), ROCE, **options)
        hosts.provision(host)
        return host

    return make


def reports_of(**verdicts_by_prefix):
    outcomes = {
        f"{prefix}{n}": HostOutcome(verdict) for prefix, verdict in verdicts_by_prefix.items() for n in range(1, 9)
    }
    return make_reports(outcomes)


def test_each_output_names_the_checks_beside_the_verdict(build):
    host = build("node")
    verdict = hosts.verdict(host)
    reports = reports_of(gpu=verdict)
    assert "Not checked on gpu[1-8]: GPU health, Xids" in run_text(reports)
    assert "GPU health (8 hosts)" in page(reports, {}, 0).partition("<h2>")[0]
    assert junit(reports).count("Not checked: GPU health") == 8
    assert 'gpufabric_unchecked{check="GPU health"} 1' in metrics_text(verdict, probe(str(host.root)), 0)


def test_a_container_says_that_it_has_not_seen_the_gpus(build):
    host = build("node")
    host.write("/proc/sys/kernel/osrelease", "6.99.0-of-the-host")
    host.write("/.dockerenv", "")
    assert "GPUs and loaded modules" in hosts.verdict(host)["unchecked"]


def test_two_batches_keep_their_own_device_names_and_a_row_each(build):
    old, new = build("old", mtu=1500), build("new", mtu=1500, names=["rocep1", "rocep2"])
    reports = reports_of(old=hosts.verdict(old), new=hosts.verdict(new))
    shown = run_text(reports)
    assert "WARNING mtu_low on " in shown
    assert "old[1-8] mlx5_0:1, mlx5_1:1: " in shown
    assert "new[1-8] rocep1:1, rocep2:1: " in shown
    assert page(reports, {}, 0).count("where the NICs can do 4096") == 2


def test_strictness_covers_the_comparison_of_hosts(build):
    odd, usual = build("odd"), hosts.verdict(build("usual"))
    odd.write("/usr/bin/ofed_info", "echo OFED-internal-24.10-1.1.4:")
    for strict, status in ((False, "passed"), (True, "failed")):
        verdict = hosts.verdict(odd, verify_strict=strict, verify_ignore=["unchecked"])
        assert make_reports({"odd": HostOutcome(verdict), "usual": HostOutcome(usual)})[0]["status"] == status


def test_hosts_that_share_a_short_name_stay_two_nodes(build):
    summary = hosts.verdict(build("gpu1"))["summary"]
    summary["rails"][0]["neighbour"] = {"switch": "0001", "name": "leaf1", "port": "1"}
    written = documents({"gpu1.rack1": summary, "gpu1.rack2": summary})
    assert "Nodes=gpu1.rack1,gpu1.rack2" in written["topology.conf"]
