"""The criteria of an acceptance, the soak, and the list of parts."""

import copy
import csv
import io

import pytest

from lab import hosts, link_tools, rounds
from lab.acceptance import acceptance, evidence
from lab.host_tree import ROCE
from plugins.module_utils._gpufabric.findings import finding
from plugins.module_utils._gpufabric.link_tools import parse_mlxlink
from plugins.module_utils._gpufabric.probe.host import probe
from plugins.plugin_utils._controller.acceptance.counters import growth, read_counters
from plugins.plugin_utils._controller.acceptance.criteria import Evidence
from plugins.plugin_utils._controller.acceptance.parts import parts_csv, parts_of
from plugins.plugin_utils._controller.acceptance.plot import plot

EVERYTHING = "Not run: Health, Self-test, Links, Bandwidth, NCCL, Soak."


@pytest.fixture(scope="module")
def healthy():
    return evidence(4)


def test_a_healthy_fleet_is_accepted(healthy):
    result = acceptance(healthy)
    assert result.verdict == "ACCEPTED: 4 of 4 hosts met every criterion"
    assert "Every criterion was tested on every host." in result.page(0, 60)


def report_has(name, severity=None):
    return lambda own: own.report["findings"].append(finding(name, "x", "Said.", "Do.", severity).to_data())


@pytest.mark.parametrize(
    ("spoil", "why"),
    [
        (report_has("gpu_xid"), "Failed: Health."),
        (report_has("security_update_due"), "Failed: Health."),
        (report_has("gpu_xid", "info"), None),
        (report_has("selftest_failed"), "Failed: Self-test."),
        (report_has("module_fault"), "Failed: Links."),
        (lambda own: own.report["unchecked"].append("Xids"), "Not run: Health."),
        (lambda own: own.report["unchecked"].append("the link of mlx5_0:1 (no tool)"), "Not run: Links."),
        (lambda own: own.report["summary"]["rails"][3].update(proven="host memory only"), "Not run: Self-test."),
        (lambda own: own.benchmark["transfers"][0].update(on_gpu=False), "Not run: Bandwidth."),
        (lambda own: own.benchmark["transfers"].pop(), "Not run: Bandwidth."),
        (lambda own: own.benchmark.update(nccl_busbw=None), "Not run: NCCL."),
        (lambda own: own.benchmark.update(soak_seconds=0), "Not run: Soak."),
        (lambda own: setattr(own, "after_soak", None), "Not run: Soak."),
        (lambda own: own.after_soak.append(finding("gpu_xid", "x", "Said.", "Do.").to_data()), "Failed: Soak."),
        (lambda own: setattr(own, "benchmark", None), "Not run: Bandwidth, NCCL, Soak."),
        (lambda own: setattr(own, "report", None), EVERYTHING),
        (lambda own: setattr(own, "left_out", "It was busy."), EVERYTHING),
    ],
)
def test_what_failed_or_did_not_run_is_not_accepted(healthy, spoil, why):
    spoiled = {**healthy, "gpu1": copy.deepcopy(healthy["gpu1"])}
    spoil(spoiled["gpu1"])
    assert acceptance(spoiled).refused == ({"gpu1": why} if why else {})


def test_a_slow_rail_is_named_and_marked_in_the_plot():
    gathered = evidence(6, slow={("gpu2", "mlx5_5:1")})
    assert acceptance(gathered).refused == {"gpu2": "Failed: Bandwidth."}
    drawn = plot({name: own.benchmark for name, own in gathered.items()})
    assert [dot.title for dot in drawn.outliers] == ["gpu2 mlx5_5:1: 100 Gb/s"]
    assert drawn.dots.count("M") == 47


def test_hosts_text_stays_text_and_an_unfinished_page_says_so(healthy):
    result = acceptance({**healthy, "<script>": Evidence(left_out="<img src=x>\x1b[2J")})
    page = result.page(0, None)
    assert "Unfinished" in page
    assert not [text for text in ("<script", "<img", "\x1b") if text in page]
    assert "\x1b" not in result.text()


@pytest.mark.parametrize("count", [2, 5])
def test_the_soak_lasts_as_long_as_asked_and_takes_every_rail(count):
    reports, taken = rounds.run(rounds.fleet(count), soak_seconds=290)
    soak = [next(iter(jobs.values()))[0]["argv"] for jobs in taken[-5:]]
    assert [argv[argv.index("--duration") + 1] for argv in soak] == ["62"] * 4 + ["52"]
    assert all(report["soak_seconds"] >= 230 and not report["findings"] for report in reports.values())


def test_a_rail_that_tires_in_the_soak_is_named():
    reports, _ = rounds.run(rounds.fleet(6), soak_seconds=240, tires={("gpu3", "mlx5_1:1")})
    found = [(host, item["id"], item["subject"]) for host, own in reports.items() for item in own["findings"]]
    assert found == [("gpu3", "soak_failed", "mlx5_1:1")]


@pytest.fixture
def facts(host):
    hosts.rails(host, hosts.gpu_switches(host, 2), ROCE)
    host.files("/sys/class/infiniband/mlx5_1/ports/1/counters", link_downed=7, symbol_error=40)
    read = probe(str(host.root))
    read["inspection"] = {
        "links": {"mlx5_0:1": parse_mlxlink(link_tools.mlxlink_output())},
        "unread_links": {"mlx5_1:1": "no tool"},
        "stored_firmware": {},
        "gpus": {
            read["gpus"][0]["pci"]: {"serial": "0165", "part_number": "692", "firmware": "96.00", "position": "2"}
        },
    }
    return read


@pytest.mark.parametrize(
    ("subject", "counter", "rise", "is_fault"),
    [
        ("mlx5_1:1", "link_downed", 1, True),
        ("mlx5_1:1", "link_downed", -7, False),
        ("mlx5_1:1", "symbol_error", 1, False),
        ("mlx5_1:1", "symbol_error", 10, True),
        ("mlx5_0:1", "the count of errors that FEC could not correct", 1, True),
        ("mlx5_0:1", "link_downed", 5, False),  # it was not read before
        ("0000:18:00.0", "nonfatal", 1, True),
        ("0000:18:00.0", "correctable", 3, False),
    ],
)
def test_a_counter_is_judged_by_its_rise_under_load(host, facts, subject, counter, rise, is_fault):
    before = read_counters(facts, hosts.plan(host))
    after = copy.deepcopy(before)
    counts = after["counts"].setdefault(subject, {})
    counts[counter] = counts.get(counter, 0) + rise
    assert [item.subject for item in growth(before, after)] == [subject] * is_fault


def test_a_reboot_under_load_is_a_fault(host, facts):
    before = read_counters(facts, hosts.plan(host))
    assert "rebooted" in next(growth(before, {**before, "boot": "another"})).message


def test_each_part_has_a_row_and_its_text_stays_text(facts):
    rows = list(csv.DictReader(io.StringIO(parts_csv({"gpu10": "No route to host", "gpu9": parts_of(facts)}))))
    assert [row["part"] for row in rows] == ["GPU", "GPU", "NIC", "module", "NIC", "module", "unknown"]
    assert (rows[0]["host"], rows[0]["slot"], rows[0]["serial"]) == ("gpu9", "module 2", "'0165")
    assert (rows[2]["model"], rows[2]["psid"], rows[2]["firmware"]) == ("ConnectX-7", "MT_0000000838", "'28.47.1026")
    assert (rows[3]["serial"], rows[3]["part_number"]) == ("'=2+2", "OSFP-400G-DR4")
    assert [bool(row["note"]) for row in (rows[0], rows[1], rows[3], rows[5], rows[6])] == [
        False,
        True,
        False,
        True,
        True,
    ]
