"""Seeded properties of every reader of text: noise changes no number, and damage gives no traceback."""

import contextlib
import random
import re

import pytest

from lab.shell import sample
from plugins.module_utils._gpufabric import limits
from plugins.module_utils._gpufabric.common import InputError
from plugins.plugin_utils._controller.parsers import (
    ibnetdiscover,
    ibstat,
    lsmod,
    nccl_log,
    nccl_tests,
    nvidia_smi_topo,
    perftest,
    show_gids,
)
from plugins.plugin_utils._controller.switches import state

LINK = {"peer_address": "172.16.4.6", "peer_asn": 65006, "peer": "spine1", "port": 1}
SWITCH = {"name": "leaf1", "links": [LINK], "vnis": {"111": 7}, "mlag": None}
TABLE, BANDWIDTH = sample("nccl-tests/fast.txt"), sample("ib_write_bw/gigabits.txt")
READERS = {
    "ibstat": (ibstat.parse, sample("tools/ibstat.txt")),
    "lsmod": (lsmod.parse, sample("tools/lsmod.txt")),
    "show_gids": (show_gids.parse, sample("tools/show_gids.txt")),
    "topo": (nvidia_smi_topo.parse, sample("tools/nvidia-smi-topo.txt")),
    "ibnetdiscover": (ibnetdiscover.parse, sample("ibsim/ibnetdiscover.txt")),
    "nccl log": (nccl_log.parse, sample("nccl-info/two-rails.txt")),
    "nccl-tests": (nccl_tests.parse, TABLE),
    "perftest": (perftest.parse, BANDWIDTH),
    "evpn summary": (lambda text: list(state.judge_summary(text, SWITCH)), sample("onyx/evpn-summary.txt")),
    "nve": (lambda text: list(state.judge_nve(text, SWITCH)), sample("onyx/nve.txt") + sample("onyx/nve-detail.txt")),
}
PREFIXES = [
    "[1,0]<stdout>:",
    "[1,0]<stdout>: ",
    " 0: ",
    "gpu01: ",
    "[pod/nccl-test-launcher/main] ",
    "2026-03-04T05:06:07.123456789Z ",
    "Mar  4 05:06:07 gpu01 slurmstepd[4100]: ",
    "[default0]:",
]
HEADERS = [
    "ops@gpu01 ~ % sudo ./run",
    "\u279c  ~ ./run",
    "(venv) [ops@gpu01 ~]$ ./run",
    "[sudo] password for ops: ",
    "gpu01 | CHANGED | rc=0 >>",
    "```",
]
LOG_LINE = "gpu01:4100:4177 [0] NCCL INFO Connected 16 rings in 0.25 s\n"


def prefixed(text, prefix):
    return "".join(prefix + line for line in text.splitlines(keepends=True))


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize("prefix", PREFIXES)
def test_a_launchers_prefix_changes_nothing(name, prefix):
    read, text = READERS[name]
    assert read(prefixed(text, prefix)) == read(text)


@pytest.mark.parametrize("name", READERS)
def test_prompts_colours_and_line_ends_change_nothing(name):
    read, text = READERS[name]
    draw = random.Random(name)
    for header in HEADERS:
        noisy = re.sub(r"\S+", lambda word: f"\x1b[1;32m{word[0]}\x1b[0m" if draw.random() < 0.2 else word[0], text)
        noisy = f"{header}\n{prefixed(noisy, draw.choice(['', *PREFIXES]))}"
        assert read(noisy.replace("\n", draw.choice(["\n", "\r\n", "\n\n"]))) == read(text), header


@pytest.mark.parametrize("name", READERS)
def test_damaged_text_is_read_or_refused(name):
    read, text = READERS[name]
    draw = random.Random(name)
    for _ in range(25 if len(text) > 5000 else 200):
        start = draw.randrange(len(text))
        filler = draw.choice(["", "\n", " ", "9" * 40, ".", "1.2.3", "\u00b2", "\u0663", "nan", "-", text[:start]])
        with contextlib.suppress(InputError):
            read(text[:start] + filler + text[start + draw.choice([0, 1, 9, len(text)]) :])


@pytest.mark.parametrize("name", ["nccl-tests", "perftest"])
def test_a_log_line_at_any_place_changes_no_number(name):
    read, text = READERS[name]

    def rows(text):
        return read(text)[0]["results"] if name == "nccl-tests" else read(text)["results"]

    refused = 0
    for place in range(len(text)):
        try:
            assert rows(text[:place] + LOG_LINE + text[place:]) == rows(text), place
        except InputError:
            refused += 1
    assert refused < len(text) / 4


def test_a_row_that_other_output_tore_is_refused_by_its_line():
    torn = TABLE.replace("22125  388.25  388.25", "22125  388.25  3slurmstepd: step 0 ok\n88.25", 1)
    with pytest.raises(InputError, match=r"^Line 11 .* torn"):
        nccl_tests.parse(torn)


def test_two_perftest_runs_do_not_merge():
    with pytest.raises(InputError, match=r"^Line 17 .*one run at a time"):
        perftest.parse(BANDWIDTH.replace("391.50", "12.00") + BANDWIDTH)
    assert perftest.parse(BANDWIDTH * 2) == perftest.parse(BANDWIDTH)  # the server's table and the client's


def test_two_runs_of_nccl_tests_stay_two_also_when_their_lines_alternate():
    slow = TABLE.replace("388.25", "12.50")
    lines = zip(prefixed(TABLE, "0: ").splitlines(), prefixed(slow, "8: ").splitlines())
    for text in (TABLE + slow, "\n".join(line for pair in lines for line in pair)):
        assert [run["busbw"] for run in nccl_tests.parse(text)] == [388.25, 12.5]


@pytest.mark.parametrize("name", ["ibstat", "lsmod", "show_gids", "topo", "evpn summary", "nve"])
def test_a_second_run_or_host_is_refused_by_its_line(name):
    read, text = READERS[name]
    for twice in (text * 2, prefixed(text, "gpu01: ") + prefixed(text, "gpu02: ")):
        with pytest.raises(InputError, match=r"^Line \d+ "):
            read(twice)


@pytest.mark.parametrize("name", READERS)
def test_text_past_the_limit_or_in_utf16_is_refused(name, monkeypatch):
    read, text = READERS[name]
    with pytest.raises(InputError, match="Save it as UTF-8"):
        read(text.encode("utf-16").decode("latin-1"))
    monkeypatch.setattr(limits, "PASTED_TEXT", 2**20)
    with pytest.raises(InputError, match="larger than 1 MiB"):
        read(text + "\n" * 2**20)
