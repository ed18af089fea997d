"""report.html and acceptance.html in a real browser."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from lab.acceptance import acceptance, evidence
from lab.reports import fleet_reports
from plugins.plugin_utils._controller.reports.page import page

HOSTILE = '<img src=x onerror="document.title=1"></td><script>document.title=1</script>'


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )


@pytest.fixture
def show(browser, tmp_path):
    def open_page(reports, benchmarks=None, width=1280):
        (tmp_path / "report.html").write_text(page(reports, benchmarks or {}, 0))
        tab, events = browser.new_page(viewport={"width": width, "height": 800}), []
        for event in ("request", "console", "pageerror"):
            tab.on(event, lambda happening: events.append(happening))
        tab.goto((tmp_path / "report.html").as_uri())
        assert len(events) == 1, "it fetched something besides itself, or complained"
        return tab

    return open_page


def test_at_1000_hosts_the_faults_are_on_the_first_screen_and_any_host_can_be_found(show):
    tab = show(fleet_reports(1000))
    assert "995 of 1000 hosts passed" in tab.inner_text("h1")
    rows = tab.locator(".map tbody tr")
    assert [rows.nth(n).locator("th").inner_text() for n in range(5)] == [f"gpu000{n}" for n in (5, 8, 3, 6, 7)]
    assert rows.nth(4).bounding_box()["y"] < 800
    assert tab.evaluate("document.body.scrollHeight") < 2400
    tab.fill("input", "GPU0777")
    assert tab.locator(".map tbody tr:visible th").all_inner_texts() == ["gpu0777"]


def test_an_acceptance_of_1000_hosts_prints_on_a_few_sheets_with_its_outliers_marked(browser, tmp_path):
    result = acceptance(evidence(1000, slow={("gpu17", "mlx5_5:1"), ("gpu411", "mlx5_0:1")}))
    (tmp_path / "acceptance.html").write_text(result.page(0, 3600))
    tab, requests = browser.new_page(viewport={"width": 800, "height": 1100}), []
    tab.on("request", lambda request: requests.append(request))
    tab.goto((tmp_path / "acceptance.html").as_uri())
    assert len(requests) == 1
    assert sorted(tab.locator("svg .name").all_text_contents()) == ["gpu17", "gpu411"]
    assert tab.evaluate("document.documentElement.scrollWidth") <= 800
    assert 1 <= tab.pdf(format="A4").count(b"/Type /Page\n") <= 3


def test_each_state_can_be_told_without_colour(show):
    reports = fleet_reports(10)
    reports[0]["findings"] = [{**reports[6]["findings"][0], "severity": "warning"}]
    tab = show(reports)
    signs = {
        state: {text[0] for text in tab.locator(f".map td.{state}").all_inner_texts()}
        for state in ("ok", "warning", "error")
    }
    assert signs == {"ok": {"✓"}, "warning": {"▲"}, "error": {"✕"}}
    assert "unreachable" in tab.inner_text("tr:has-text('gpu05')")
    assert tab.locator(".socket").count() == 2
    assert tab.locator(".switch .gpu").count() == 8
    assert tab.locator(".rail").count() == 8


def test_a_hosts_text_stays_text(show):
    reports = fleet_reports(10)
    faulty = reports[2]
    faulty["host"] = faulty["summary"]["rails"][0]["name"] = faulty["summary"]["layout"][0]["gpus"][0] = HOSTILE
    faulty["findings"][0].update(message=HOSTILE, remedy=HOSTILE, subject=HOSTILE)
    tab = show(reports)
    assert tab.locator("img").count() == 0
    assert tab.locator("script").count() == 1
    assert HOSTILE in tab.locator(".map tbody th").all_inner_texts()


def test_benchmark_results_show_and_a_phone_does_not_scroll_sideways(show):
    transfer = {"from": ["gpu01", "mlx5_0:1"], "to": ["gpu02", "mlx5_0:1"], "gbps": 391.4}
    result = {"time": 0, "nccl_busbw": 478.15, "rails": ["mlx5_0:1"], "transfers": [transfer], "findings": []}
    tab = show(fleet_reports(10), {"gpu01": result}, width=390)
    assert tab.inner_text("tr:has-text('478.15')").split()[-2:] == ["✓", "391"]
    assert tab.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_swap_stands_out_in_the_grid_of_leaves(show):
    tab = show(fleet_reports(10, cabled=True))
    assert tab.locator(".cables .astray").all_inner_texts() == ["✕ leaf05 · 9", "✕ leaf02 · 9"]
    colours = tab.locator(".cables tbody tr:first-child td").evaluate_all(
        "cells => cells.map(cell => getComputedStyle(cell).backgroundColor)"
    )
    assert len(set(colours)) == 8


def test_a_host_of_an_earlier_run_shows_its_age(show):
    reports = fleet_reports(10)
    reports[0]["time"] = -3 * 86400
    tab = show(reports)
    assert tab.locator(".map tbody tr:has-text('3 days ago') th").all_inner_texts() == ["gpu01"]
