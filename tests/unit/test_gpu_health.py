"""Each fault of a GPU, and its healthy twin."""

import pytest

from lab import hosts, nvidia_smi
from lab.hosts import findings, ids, only
from lab.shell import write
from plugins.module_utils._gpufabric.checks.gpus import check_health
from plugins.module_utils._gpufabric.checks.verdict import gpus_are_joining
from plugins.module_utils._gpufabric.nvidia_smi import count_nvlinks, parse_query
from plugins.module_utils._gpufabric.probe import gpu_health, tree


@pytest.fixture
def gpus(host):
    hosts.rails(host, hosts.gpu_switches(host, 4))
    hosts.provision(host)
    return hosts.plan(host).topology.gpus


def query():
    return {"gpu_query": gpu_health.query_gpus(tree.Tree())}


def add_nvswitch(host):
    host.card(host.socket(0), "10de", "22a3", "068000")


@pytest.mark.parametrize("values", [{}, {"state": "N/A", "status": "N/A", "links": 0}, {"bandwidth": "Full"}])
def test_healthy_gpus_have_no_finding(host, gpus, tools, values):
    nvidia_smi.install(tools, dict.fromkeys(gpus, values))
    assert findings(host, query()) == []


@pytest.mark.parametrize(
    ("values", "name", "said"),
    [
        ({"recovery": "Drain and Reset"}, "gpu_unhealthy", "Drain and Reset"),
        ({"pending": "Yes"}, "gpu_unhealthy", "until a reset"),
        ({"failure": "Yes"}, "gpu_unhealthy", "has failed"),
        ({"ecc": 3}, "gpu_unhealthy", "3 uncorrected ECC errors"),
        ({"ecc": "Unknown Error"}, "gpu_unhealthy", "dram_uncorrectable"),
        ({"pending": "GPU requires reset"}, "gpu_unhealthy", "remapped_row_pending"),
        ({"hot": "Active"}, "gpu_slowed", "heat"),
        ({"state": "In Progress", "status": "N/A"}, "gpu_fabric_down", "In Progress"),
        ({"status": "Insufficient Resources"}, "gpu_fabric_down", "Insufficient Resources"),
        ({"bandwidth": "Degraded"}, "gpu_fabric_down", "Degraded"),
        ({"watts": "350.00"}, "gpu_slowed", "50% of the default"),
        ({"mode": "Prohibited"}, "gpu_unusable", "compute mode"),
        ({"speed": "13.281 GB/s"}, "nvlink_down", "13.281 GB/s"),
        ({"links": 17}, "nvlink_down", "17 of its 18"),
        ({"links": 0}, "nvlink_down", "0 of its 18"),
    ],
)
def test_the_one_bad_gpu_is_named(host, gpus, tools, values, name, said):
    nvidia_smi.install(tools, {**{gpu: {} for gpu in gpus}, gpus[3]: values})
    found = only(host, query())
    assert (found.id, found.subject) == (name, gpus[3])
    assert said in found.message
    assert gpus_are_joining(query()) == (said == "In Progress")


@pytest.mark.parametrize("links", [0, 12])
def test_links_that_every_gpu_lacks_are_a_fault_only_with_nvswitches(host, gpus, tools, links):
    nvidia_smi.install(tools, {gpu: {"links": links} for gpu in gpus})
    assert findings(host, query()) == []
    add_nvswitch(host)
    assert ids(findings(host, query())) == ["nvlink_down"] * 4


def test_pcie_cards_need_no_bridge(host, tools):
    hosts.rails(host, hosts.gpu_switches(host, 4, device="2331"))
    hosts.provision(host)
    cards = hosts.plan(host).topology.gpus
    nvidia_smi.install(tools, {gpu: {"links": 12 if gpu in cards[:2] else 0} for gpu in cards})
    assert [item.severity for item in findings(host, query())] == ["warning"] * 2


@pytest.mark.parametrize(
    ("values", "severities"),
    [({}, set()), ({"links": 16}, {"error"}), ({"links": 0, "state": "N/A", "status": "N/A"}, {"warning"})],
)
def test_a_tray_of_a_rack_needs_every_link(host, tools, values, severities):
    hosts.rails(host, hosts.gpu_switches(host, 4, device="2941"))
    hosts.provision(host)
    nvidia_smi.install(tools, dict.fromkeys(hosts.plan(host).topology.gpus, values))
    assert {item.severity for item in findings(host, query()) if item.id == "nvlink_down"} == severities


def health_of(xml):
    facts = {"gpus": [], "pci": {}, "gpu_query": {"is_installed": True, "failure": None, "gpus": parse_query(xml, "")}}
    for address in facts["gpu_query"]["gpus"]:
        facts["gpus"].append({"pci": address, "vendor": "10de", "device": None})
        facts["pci"][address] = {"vendor": "10de", "device": None, "class": "030200"}
    assert facts["gpus"]
    return list(check_health(facts))


@pytest.mark.parametrize("model", ["a100", "b200", "gb200", "gb300", "h100", "l40s", "t4"])
def test_a_real_healthy_gpu_has_no_finding(captures, model):
    assert health_of((captures / f"nvidia-smi/qx-{model}.xml").read_text()) == []


@pytest.mark.parametrize(
    ("flag", "remedy"),
    [
        ("sram_threshold_exceeded", "Drain the host, and have"),
        ("unrepairable_memory", "Drain the host, and have"),
        ("channel_repair_pending", "reboot"),
        ("tpc_repair_pending", "reboot"),
    ],
)
def test_each_flag_of_a_bad_gpu_in_a_real_capture(captures, flag, remedy):
    xml = (captures / "nvidia-smi/qx-gb300.xml").read_text()
    (found,) = health_of(xml.replace(f"<{flag}>No", f"<{flag}>Yes", 1))
    assert (found.id, found.severity) == ("gpu_unhealthy", "error")
    assert remedy in found.remedy


def test_mig_turns_nvlink_off(host, gpus, tools):
    add_nvswitch(host)
    nvidia_smi.install(tools, {**{gpu: {} for gpu in gpus}, gpus[0]: {"mig": "Enabled", "links": 0}})
    assert findings(host, query()) == []


def test_a_gpu_that_the_driver_does_not_list(host, gpus, tools):
    nvidia_smi.install(tools, {gpu: {} for gpu in gpus[1:]})
    assert (only(host, query()).id, only(host, query()).subject) == ("gpu_unusable", gpus[0])


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("exec /bin/sleep 20", "gave no answer"),
        ("echo Driver/library version mismatch; exit 18", "version mismatch"),
        ("echo '<nvidia_smi_log><gpu'", "printed no XML"),
    ],
)
def test_no_answer_is_an_error(host, gpus, tools, monkeypatch, script, said):
    monkeypatch.setattr(gpu_health, "_SECONDS", 0.1 if "sleep" in script else 60)
    write(tools / "nvidia-smi", f"#!/bin/sh\n{script}\n", 0o755)
    found = only(host, query())
    assert (found.id, found.severity) == ("gpu_query_failed", "error")
    assert said in found.message


def test_what_was_not_read_is_said(host, gpus, tools):
    assert hosts.verdict(host)["unchecked"] == [
        *("GPU health", "Xids", "libraries", "a login shell", "the self-test", "cabling", "the subnet manager")
    ]
    assert (only(host, query()).id, only(host, query()).severity) == ("library_missing", "error")
    host.write("/run/nvidia/driver/usr/bin/nvidia-smi", "")
    assert findings(host, query()) == []
    assert "GPU health" in hosts.verdict(host, query())["unchecked"]
    write(tools / "dmesg", "#!/bin/sh\necho Operation not permitted >&2; exit 1\n", 0o755)
    live = tree.Tree()
    xids = gpu_health.read_xids(live)
    assert "not permitted" in only(host, {"xids": xids, "read_failures": live.failures}).message


@pytest.mark.parametrize(
    ("line", "number"),
    [
        ("NVRM: Xid (PCI:{slot}): 48, pid=812, name=python, An uncorrectable double bit error", 48),
        ("NVRM: Xid (PCI:{slot} GPU-I:05): 119, Timeout waiting for RPC from GSP", 119),
        ("NVRM: GPU {slot}.0: GPU has fallen off the bus.", 79),
        (
            "NVRM: The NVIDIA GPU {slot}.0\nNVRM: (PCI ID: 10de:2330) in this system has\nNVRM: fallen off the bus",
            79,
        ),
        *((f"NVRM: Xid (PCI:{{slot}}): {number}, pid=812", number) for number in (46, 95, 110, 136, 140, 143, 158)),
        *((f"NVRM: Xid (PCI:{{slot}}): {number}, pid=812", None) for number in (13, 43, 63, 68, 69, 94)),
        ("NVRM: Xid (PCI:{slot}): 149, NETIR_LINK_EVT Fatal XC0 i0 Link 08 (0x004505c6 0x0)", 149),
        ("NVRM: Xid (PCI:{slot}): 145, RLW_RXPIPE Nonfatal XC0 i0 Link 00 (0x04080002 0x0)", None),
        ("nvidia-nvswitch0: SXid (PCI:{slot}.0): 20034, Fatal, Link 30 LTSSM Fault Up", 20034),
        ("nvidia-nvswitch0: SXid (PCI:{slot}.0): 12028, Non-fatal, Link 32 egress non-posted PRIV error", None),
        ("NVRM: Xid (PCI:{slot}): 31, pid=812, name=python, MMU Fault", None),
        ("r8169 {slot}.0 eth0: RTL8168h, XID 48", None),
    ],
)
def test_serious_xids(host, gpus, tools, line, number):
    logged = f"[ 9120.5] {line.format(slot=gpus[1][:-2])}"
    write(tools / "dmesg", f"#!/bin/sh\necho '{logged}'; echo '{logged}'\n", 0o755)
    found = findings(host, {"xids": gpu_health.read_xids(tree.Tree())})
    assert [(item.id, item.subject) for item in found] == ([("gpu_xid", gpus[1])] if number else [])
    assert all(f"Xid {number} " in item.message for item in found)


def test_a_gpu_that_is_given_to_a_vm(host, gpus):
    host.link(f"/sys/bus/pci/devices/{gpus[0]}/driver", "/sys/bus/pci/drivers/nvidia")
    host.link(f"/sys/bus/pci/devices/{gpus[1]}/driver", "/sys/bus/pci/drivers/vfio-pci")
    assert (only(host).id, only(host).subject) == ("gpu_unusable", gpus[1])


def test_config_space_of_all_ones(host, gpus):
    # A virtual function's ids read all ones too.
    host.write(f"/sys/bus/pci/devices/{gpus[0]}/config", b"\xff" * 4 + bytes(60))
    host.write(f"/sys/bus/pci/devices/{gpus[1]}/config", b"\xff" * 64)
    assert (only(host).id, only(host).subject) == ("gpu_unusable", gpus[1])


@pytest.mark.parametrize("modules", [[], ["nouveau"]])
def test_gpus_with_no_driver(host, modules):
    hosts.rails(host, hosts.gpu_switches(host, 2))
    hosts.apply(host)
    for name in modules:
        hosts.load(host, name)
    assert "driver_missing" in ids(findings(host))


def test_a_capture_of_nvlinks(captures):
    counts = count_nvlinks((captures / "nvidia-smi/gpud-nvlink-status-a100.txt").read_text())
    assert list(counts.values()) == [(12, 0)] * 8
