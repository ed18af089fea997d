"""The NIC table and the GPU table. A new model is one row."""

from __future__ import annotations

from typing import NamedTuple

INFINIBAND = "InfiniBand"
ETHERNET = "Ethernet"

MELLANOX = "15b3"
NVIDIA = "10de"
AMD = "1002"
AMAZON = "1d0f"
BROADCOM = "14e4"
PENSANDO = "1dd8"
BROADCOM_SWITCH = "1000"
BROADCOM_CONFIGFS = "/sys/kernel/config/bnxt_re"
BROADCOM_CONGESTION_CONTROL = ("ecn_enable", "ecn_marking", "cc_mode")  # each is 1 for DCQCN
DATA_DIRECT = (MELLANOX, "2100")
NVSWITCHES_ON_A_BOARD = {"1af1": 6, "22a3": 4}  # by device id: HGX A100, and HGX H100 or H200


class Nic(NamedTuple):
    name: str
    vendor: str
    devices: str
    families: str = ""  # the prefixes of rdma_nic_model that select it


NICS = [
    Nic("ConnectX-4", MELLANOX, "1013 1014", "cx4"),
    Nic("ConnectX-4 Lx", MELLANOX, "1015 1016", "cx4"),
    Nic("ConnectX-5", MELLANOX, "1017 1018 1019 101a", "cx5"),
    Nic("ConnectX-6", MELLANOX, "101b 101c", "cx6"),
    Nic("ConnectX-6 Dx", MELLANOX, "101d", "cx6"),
    Nic("ConnectX-6 Lx", MELLANOX, "101f", "cx6"),
    Nic("ConnectX-7", MELLANOX, "1021", "cx7"),
    Nic("ConnectX-8", MELLANOX, "1023", "cx8"),
    Nic("ConnectX-9", MELLANOX, "1025", "cx9"),
    # Every card since ConnectX-6 Dx gives its virtual functions this one id.
    Nic("ConnectX VF", MELLANOX, "101e", "cx6 cx7 cx8 cx9 bf2 bf3"),
    Nic("BlueField", MELLANOX, "a2d2 a2d3"),
    Nic("BlueField-2", MELLANOX, "a2d6", "bf2"),
    Nic("BlueField-3", MELLANOX, "a2dc a2d9", "bf3"),
    Nic("BlueField-4", MELLANOX, "a2df"),
    Nic("Broadcom NetXtreme-E", BROADCOM, "1750 1751 1752 1760 16d7 1807 1809 16c1"),
    Nic("Intel E810", "8086", "1591 1592 1593 1599 159a 159b 1889"),
    Nic("Intel X722", "8086", "37d0 37d3"),
    Nic("AMD Pensando", PENSANDO, "1002 1003"),
    Nic("AWS EFA", AMAZON, "efa0 efa1 efa2 efa3 efa4"),
]
NIC_FAMILIES = sorted({family for nic in NICS for family in nic.families.split()})


class Gpu(NamedTuple):
    name: str
    vendor: str
    first: str
    last: str
    modules: str = "either"  # the NVIDIA kernel modules that can drive it: open, proprietary or either
    imex: bool = False
    on_cpu_link: bool = False  # it reaches the CPU over NVLink-C2C, so its PCIe link and distance say nothing
    gpudirect: bool = True


# The second id of a model is that of its virtual function.
_INSTINCT = {
    "MI210": "740f",
    "MI250": "740c",
    "MI300A": "74a0",
    "MI300X": "74a1 74b5",
    "MI308X": "74a2",
    "MI325X": "74a5 74b9",
    "MI350X": "75a0 75b0",
    "MI355X": "75a3 75b3",
}
# The first row whose range holds the device id wins.
GPUS = [
    Gpu("H100", NVIDIA, "2330", "2331"),
    Gpu("H200", NVIDIA, "2335", "2335"),
    Gpu("H200 NVL", NVIDIA, "233b", "233b"),
    Gpu("GH200", NVIDIA, "2342", "2348", "open", on_cpu_link=True),
    Gpu("B200", NVIDIA, "2901", "2901", "open"),
    Gpu("GB200", NVIDIA, "2941", "2941", "open", imex=True, on_cpu_link=True),
    Gpu("B300", NVIDIA, "3182", "3182", "open"),
    Gpu("GB300", NVIDIA, "31c2", "31c2", "open", imex=True, on_cpu_link=True),
    Gpu("GB10", NVIDIA, "2e12", "2e12", "open", on_cpu_link=True, gpudirect=False),
    Gpu("A100", NVIDIA, "20b0", "20b5"),
    Gpu("NVIDIA Volta or older", NVIDIA, "0000", "1dff", "proprietary"),
    Gpu("NVIDIA Turing to Hopper", NVIDIA, "1e00", "28ff"),
    Gpu("NVIDIA Blackwell or newer", NVIDIA, "2900", "ffff", "open"),
    *(Gpu(name, AMD, device, device) for name, devices in _INSTINCT.items() for device in devices.split()),
    Gpu("AMD GPU", AMD, "0000", "ffff"),
]
# The modules that always have NVLink: V100, A100, H100, H200, B200 and B300.
SXM = ("1db1", "1db5", "20b0", "20b2", "2330", "2335", "2901", "2941", "3182", "31c2")
# The RTX 2080 Ti, 3080, 3090, 4080, 4090, 5080 and 5090. nvidia-smi names the other GeForce cards.
GEFORCE = ("1e04", "1e07", "2206", "2203", "2204", "2704", "2684", "2685", "2c02", "2b85", "2b87")


class NicChoice(NamedTuple):
    """What a value of rdma_nic_model says. `cx7_roce` names a family and a link layer, and `auto` names neither."""

    family: str | None
    link_layer: str | None
    suffix: str  # the end of the value that names the link layer


def parse_nic_choice(model: str) -> NicChoice:
    family, separator, end = model.rpartition("_")
    link_layer = {"_ib": INFINIBAND, "_roce": ETHERNET}.get(separator + end)
    return NicChoice(family if family in NIC_FAMILIES else None, link_layer, separator + end if link_layer else "")


def nic_model(vendor: str | None, device: str | None) -> Nic | None:
    return next((nic for nic in NICS if nic.vendor == vendor and device in nic.devices.split()), None)


def gpu_model(vendor: str | None, device: str | None) -> Gpu | None:
    return next((gpu for gpu in GPUS if gpu.vendor == vendor and device and gpu.first <= device <= gpu.last), None)
