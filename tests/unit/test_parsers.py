import re

import pytest

from plugins.module_utils._gpufabric.common import InputError
from plugins.plugin_utils._controller.parsers import ibstat, lsmod, nvidia_smi_topo, show_gids

IBSTAT = """\
CA 'mlx5_0'
\tCA type: MT4129
\tNumber of ports: 1
\tPort 1:
\t\tState: Active
\t\tPhysical state: LinkUp
\t\tRate: 400
\t\tLink layer: InfiniBand
"""
LSMOD = """\
Module                  Size  Used by
nvidia_peermem         16384  0
nvidia   999  2 nvidia_peermem,nvidia_uvm
"""
SHOW_GIDS = """\
DEV\tPORT\tINDEX\tGID\t\t\t\t\tIPv4  \t\tVER\tDEV
---\t----\t-----\t---\t\t\t\t\t------------  \t---\t---
mlx5_0\t1\t1\tfe80:0000:0000:0000:0000:0000:0000:0001\t\t\tv2\teth0
mlx5_0\t1\t3\t0000:0000:0000:0000:0000:ffff:c000:0206\t192.0.2.6  \tv2\teth0
n_gids_found=2
"""
TOPO = """\
\tGPU0\tNIC0\tCPU Affinity\tNUMA Affinity
GPU0\t X \tPIX\t0-7\t0
NIC0\tPIX\t X

NIC Legend:

  NIC0: mlx5_0
"""
SAMPLES = {"ibstat": IBSTAT, "lsmod": LSMOD, "show_gids": SHOW_GIDS, "nvidia-smi-topo": TOPO}
PARSERS = {"ibstat": ibstat, "lsmod": lsmod, "show_gids": show_gids, "nvidia-smi-topo": nvidia_smi_topo}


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
    assert ibstat.parse(IBSTAT)["devices"] == [{"name": "mlx5_0", "type": "MT4129", "port_count": 1, "ports": [port]}]


def test_lsmod():
    assert lsmod.parse(LSMOD)["nvidia"] == {"size": 999, "use_count": 2, "used_by": ["nvidia_peermem", "nvidia_uvm"]}


def test_show_gids():
    entries = [(entry["index"], entry["address"], entry["routable"]) for entry in show_gids.parse(SHOW_GIDS)]
    assert entries == [(1, "fe80::1", False), (3, "192.0.2.6", True)]


def test_topology():
    parsed = nvidia_smi_topo.parse(TOPO)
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
