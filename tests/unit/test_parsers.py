import re

import pytest

from lab.shell import sample
from plugins.module_utils._gpufabric.common import InputError
from plugins.plugin_utils._controller.parsers import ibstat, lsmod, nvidia_smi_topo, show_gids

PARSERS = {"ibstat": ibstat, "lsmod": lsmod, "show_gids": show_gids, "nvidia-smi-topo": nvidia_smi_topo}
SAMPLES = {tool: sample(f"tools/{tool}.txt") for tool in PARSERS}


def pastes(text):
    return [
        text.replace("\n", "\r\n"),
        text.expandtabs(),
        re.sub(r"(?m)^(.+)$", "\x1b[4m\\1\x1b[0m", text),
        f"root@node:~# command | tee\n{text}\nroot@node:~# ",
        f"\ufeff[ops@node ~]$ sudo command\n{text}",
        {"stdout": text},
        text.splitlines(),
    ]


def test_ibstat():
    port = {"number": 1, "state": "Active", "physical_state": "LinkUp", "rate": 400, "link_layer": "InfiniBand"}
    assert ibstat.parse(SAMPLES["ibstat"])["devices"] == [
        {"name": "mlx5_0", "type": "MT4129", "port_count": 1, "ports": [port]}
    ]


def test_lsmod():
    assert lsmod.parse(SAMPLES["lsmod"])["nvidia"] == {
        "size": 999,
        "use_count": 2,
        "used_by": ["nvidia_peermem", "nvidia_uvm"],
    }


def test_show_gids():
    entries = [(entry["index"], entry["address"], entry["routable"]) for entry in show_gids.parse(SAMPLES["show_gids"])]
    assert entries == [(1, "fe80::1", False), (3, "192.0.2.6", True)]


def test_topology():
    parsed = nvidia_smi_topo.parse(SAMPLES["nvidia-smi-topo"])
    assert parsed["nics"] == {"NIC0": "mlx5_0"}
    assert parsed["links"]["GPU0"]["NIC0"] == "PIX"
    assert parsed["gpus"] == {"GPU0": {"cpus": "0-7", "numa_node": 0}}


@pytest.mark.parametrize("tool", PARSERS)
def test_however_it_was_pasted(tool):
    for paste in pastes(SAMPLES[tool]):
        assert PARSERS[tool].parse(paste) == PARSERS[tool].parse(SAMPLES[tool])


@pytest.mark.parametrize("tool", ["ibstat", "lsmod", "nvidia-smi-topo"])
def test_every_capture_however_it_was_pasted(captures, tool):
    for file in (captures / tool).glob("*.txt"):
        text = file.read_text()
        parsed = PARSERS[tool].parse(text)
        assert all(PARSERS[tool].parse(paste) == parsed for paste in pastes(text)), file.name
        if tool == "ibstat":
            states = [port["state"] for device in parsed["devices"] for port in device["ports"]]
            assert states == re.findall(r"State: (\w+)", text)
            assert bool(parsed["errors"]) == ("ibpanic" in text)


@pytest.mark.parametrize("tool", PARSERS)
def test_another_tools_text_is_refused_by_line(tool):
    for other in SAMPLES.keys() - {tool}:
        with pytest.raises(InputError, match=r"^Line 2 \("):
            PARSERS[tool].parse(f"$ command\n{SAMPLES[other]}")


@pytest.mark.parametrize(
    ("tool", "cut_before", "line"),
    [
        ("ibstat", "Rate", 6),
        ("ibstat", "Band", 8),
        ("lsmod", "  0\n", 2),
        ("show_gids", "n_gids", 4),
        ("nvidia-smi-topo", "\nNIC0\t", 2),
    ],
)
def test_cut_off_text_is_refused_by_line(tool, cut_before, line):
    with pytest.raises(InputError, match=rf"^Line {line} \("):
        PARSERS[tool].parse(SAMPLES[tool].partition(cut_before)[0])
