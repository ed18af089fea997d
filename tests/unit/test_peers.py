"""Hosts held against each other."""

import pytest

from lab import hosts
from lab.host_tree import IB, ROCE, Bus, HostTree
from lab.hosts import gpu_switches, rails
from plugins.module_utils._gpufabric.findings import SEVERITY, Finding
from plugins.plugin_utils._controller.reports.hosts import HostOutcome, Stamp, make_reports


@pytest.fixture
def make(tmp_path):
    def build(name, gpus=4, count=4, layer=ROCE, **options):
        host = HostTree(tmp_path / name, name, number=len(list(tmp_path.iterdir())))
        rails(host, gpu_switches(host, gpus)[:count], layer, **options)
        hosts.working_stack(host)
        return host

    return build


def odd(*trees, **variables):
    """By host, the findings that only its peers bring out. The first host has the variables."""
    verdicts = {tree.root.name: hosts.verdict(tree, **(variables if tree is trees[0] else {})) for tree in trees}
    found = {}
    for report in make_reports({name: HostOutcome(verdict) for name, verdict in verdicts.items()}):
        own = verdicts[report["host"]]["findings"]
        found_here = [Finding.from_data(item).to_data() for item in report["findings"]]
        new = [item["id"] for item in found_here if item not in own and item["severity"] != "info"]
        if new:
            found[report["host"]] = sorted(new)
    return found


def test_a_host_whose_rails_have_other_names_is_named_and_passes(make):
    trees = make("one"), make("two", names=["mlx5_9", "mlx5_2", "mlx5_7", "mlx5_4"]), make("three")
    assert odd(*trees) == {"two": ["rail_names_differ"]}
    assert SEVERITY["rail_names_differ"] == "warning"


def test_the_same_names_in_another_order_make_one_list(make):
    assert odd(make("one"), make("two", names=["mlx5_3", "mlx5_2", "mlx5_1", "mlx5_0"])) == {}


def test_both_hosts_that_have_one_address_are_named(make):
    clash = {"odd": {1: {"address": "192.0.2.30/28"}}}
    assert odd(make("one", **clash), make("two", **clash), make("three")) == {
        "one": ["address_duplicate"],
        "two": ["address_duplicate"],
    }


def test_an_address_in_another_hosts_last_report_is_only_a_warning(make):
    one, two = (hosts.verdict(make(name, odd={1: {"address": "192.0.2.30/28"}})) for name in ("one", "two"))
    (stored,) = make_reports({"one": HostOutcome(one)})
    (report,) = make_reports({"two": HostOutcome(two)}, {"one": stored})
    (found,) = (item for item in report["findings"] if item["id"] == "address_duplicate")
    assert (found["severity"], found["subject"]) == ("warning", "mlx5_1:1")
    assert found["message"] == "It shares 192.0.2.30 with one, as last reported."


def test_one_machine_under_two_names_shares_no_address_with_itself(make):
    verdict = hosts.verdict(make("one"))
    reports = make_reports({"one": HostOutcome(verdict), "alias": HostOutcome(verdict)})
    assert "address_duplicate" not in str(reports)


@pytest.mark.parametrize(
    ("options", "expected"),
    [({"mtu": 1500}, "mtu_mismatch"), ({"rate": 200}, "rate_low"), ({"count": 3}, "rail_missing")],
)
def test_the_odd_host_is_named(make, options, expected):
    assert odd(make("odd", **options), make("usual")) == {"odd": [expected]}


@pytest.mark.parametrize("lost", [1, 4])
def test_a_host_that_lacks_gpus_still_has_peers(make, lost):
    host, usual = make("odd", rate=200), make("usual")
    for gpu in hosts.plan(host).topology.gpus[:lost]:
        hosts.unplug(host, gpu)
    assert odd(host, usual) == {"odd": ["gpu_missing", "rate_low"]}
    assert odd(host, usual, rdma_expected_gpus=4 - lost) == {}


def test_a_smaller_server_has_lost_nothing(make):
    assert odd(make("small", gpus=2), make("large"), make("other")) == {}


def test_twice_the_rails_at_half_the_rate(make):
    planes = make("planes", rate=200)
    for number, function in enumerate(hosts.plan(planes).topology.gpus):
        directory = planes.path(f"/sys/bus/pci/devices/{function}").resolve().parent.parent
        bus = Bus(f"/{directory.relative_to(planes.root)}", number // 2)
        planes.nic(f"mlx5_{number + 4}", bus, ROCE, rate=200, address=f"192.0.2.{number * 16 + 130}/28")
    assert len(hosts.plan(planes).rails) == 8
    assert odd(planes, make("usual"), make("other")) == {}


def test_a_rail_that_was_excluded_or_whose_loss_was_accepted(make):
    host, usual = make("odd"), make("usual")
    assert odd(host, usual, rdma_exclude="mlx5_3") == {}
    hosts.apply(host)
    hosts.unplug(host, hosts.plan(host).rails[3].pci)
    assert odd(host, usual) == {"odd": ["rail_missing"]}
    hosts.apply(host, rdma_accept_rails=True)
    hosts.apply(host)
    assert odd(host, usual) == {}


def test_a_waived_port_does_not_fail_against_peers(make):
    waiver = {"id": "rate_low", "subject": "mlx5_1", "reason": "cable on order"}
    assert odd(make("odd", odd={1: {"rate": 200}}), make("usual"), verify_waivers=[waiver]) == {}


def test_swapped_subnets(make):
    swapped = make("odd", odd={0: {"address": "192.0.2.29/28"}, 1: {"address": "192.0.2.13/28"}})
    assert odd(swapped, make("usual"), make("other")) == {"odd": ["subnet_mismatch"] * 2}


def test_a_routed_fabric_has_a_subnet_for_each_link(make):
    trees = [make(f"h{h}", odd={n: {"address": f"192.0.2.{h * 8 + n * 2}/31"} for n in range(4)}) for h in range(3)]
    assert odd(*trees) == {}


def test_another_partition_and_another_ofed(make):
    trees = [make(name, layer=IB) for name in ("odd", "usual", "other")]
    for tree, pkey in zip(trees, ("0x8005", "0xffff", "0xffff")):
        for number in range(4):
            tree.write(f"/sys/class/infiniband/mlx5_{number}/ports/1/pkeys/0", pkey)
    trees[1].write("/usr/bin/ofed_info", "echo OFED-internal-24.10-1.1.4:")
    assert odd(*trees) == {"odd": ["subnet_mismatch"], "usual": ["ofed_mismatch"]}


@pytest.mark.parametrize(
    ("worse", "expected"),
    [({"mtu": 1500}, "mtu_mismatch"), ({"rate": 200}, "rate_low"), ({"count": 3}, "rail_missing")],
)
def test_the_better_value_wins_over_the_majority(make, worse, expected):
    assert odd(make("one", **worse), make("two", **worse), make("good")) == {"one": [expected], "two": [expected]}


def test_a_declared_rate_is_no_fault(make):
    assert odd(make("slow", rate=200), make("fast"), rdma_expected_rate=200) == {}


def test_a_waiver_for_one_port_does_not_cover_the_others(make):
    waiver = {"id": "rate_low", "subject": "mlx5_3", "reason": "cable on order"}
    slow = make("slow", rate=200, odd={3: {"rate": 100}})
    assert odd(slow, make("usual"), verify_waivers=[waiver]) == {"slow": ["rate_low"]}


def test_a_waived_loss_excuses_one_gpu(make):
    host, usual = make("odd"), make("usual")
    first, second = hosts.plan(host).topology.gpus[:2]
    waivers = [{"id": "gpu_missing", "subject": first, "reason": "sent for repair"}]
    hosts.unplug(host, first)
    assert odd(host, usual, verify_waivers=waivers) == {}
    hosts.unplug(host, second)
    assert odd(host, usual, verify_waivers=waivers) == {"odd": ["gpu_missing"]}


@pytest.mark.parametrize(("days", "votes"), [(1, True), (1000, False)])
def test_an_old_report_does_not_vote(make, days, votes):
    (earlier,) = make_reports({"fast": HostOutcome(hosts.verdict(make("fast")))})
    now = {"slow": HostOutcome(hosts.verdict(make("slow", rate=200)))}
    (report,) = make_reports(now, {"fast": earlier}, Stamp("later", days * 86400))
    assert bool(report["odd"]) == votes
