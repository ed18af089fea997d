"""Directory trees of hosts with AMD's GPUs."""

from plugins.module_utils._gpufabric.probe.host import probe

from . import hosts
from .host_tree import ROCE

DMABUF_KERNEL = "CONFIG_PCI_P2PDMA=y\nCONFIG_DMABUF_MOVE_NOTIFY=y"
THOR, POLLARA = {"vendor": "14e4", "device": "1760"}, {"vendor": "1dd8", "device": "1002"}


def build(host, driver="amdgpu", nic=THOR, gpus=2):
    """Return the GPUs' directories."""
    switches = hosts.gpu_switches(host, gpus, vendor="1002", device="74a1", pci_class="120000")
    for rail in hosts.rails(host, switches, ROCE, **nic):
        host.link(f"{rail.directory}/driver", f"/sys/bus/pci/drivers/{'bnxt_en' if nic else 'mlx5_core'}")
    hosts.build_tools(host)
    host.write("/etc/security/limits.conf", "* - memlock unlimited")
    host.write("/etc/systemd/system.conf", "[Manager]\nDefaultLimitMEMLOCK=infinity")
    host.write("/proc/kallsyms", "0 T ib_register_client")
    host.write(f"/boot/config-{hosts.KERNEL}", DMABUF_KERNEL)
    host.write("/proc/cmdline", "ro iommu=pt pci=realloc=off,bfsort")
    found = [
        str(host.path(f"/sys/bus/pci/devices/{gpu['pci']}").resolve()).removeprefix(str(host.root))
        for gpu in probe(str(host.root))["gpus"]
    ]
    for gpu in found:
        host.path(f"{gpu}/driver").unlink(missing_ok=True)
        if driver:
            host.link(f"{gpu}/driver", f"/sys/bus/pci/drivers/{driver}")
            host.files(f"{gpu}/ras", umc_err_count="ue: 0\nce: 41\nde: 0", xgmi_wafl_err_count="ue: 0\nce: 2")
            host.write(f"{gpu}/ras/gpu_vram_bad_pages", "0x00000002 : 0x00001000 : R")
    hosts.apply(host)
    return found


def without_dmabuf(host):
    """As Debian's kernels are."""
    host.write(f"/boot/config-{hosts.KERNEL}", "# CONFIG_PCI_P2PDMA is not set")


def ofed(host):
    hosts.ofed(host)
    host.write("/proc/kallsyms", "0 T ib_register_peer_memory_client")


def dkms_driver(host, built_with_ofed=True, loaded_with_ofed=None):
    for name in ("amdgpu-dkms", "amdgpu-dkms-firmware"):
        hosts.package(host, name, "1:6.16.6.30200100-2255209.24.04")
    hosts.dkms_tree(host, "amdgpu", "6.16.6-2255209.24.04")
    hosts.install_module(host, "amdgpu", *(["ib_uverbs"] if built_with_ofed else []))
    hosts.load(host, "amdgpu", "6.16.6")
    is_holder = built_with_ofed if loaded_with_ofed is None else loaded_with_ofed
    hosts.load(host, "ib_uverbs", holders="amdgpu," if is_holder else "-")
