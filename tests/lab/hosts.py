"""Common shapes of host, and the software on them, built on a HostTree."""

import shutil

from plugins.module_utils._gpufabric.checks.verdict import verify
from plugins.module_utils._gpufabric.fabric.plan import make_plan
from plugins.module_utils._gpufabric.findings import Finding
from plugins.module_utils._gpufabric.jobs.files import job_files
from plugins.module_utils._gpufabric.probe.host import probe
from plugins.module_utils._gpufabric.settings.nccl_keys import named_files
from plugins.module_utils._gpufabric.settings.variables import normalise

from .host_tree import IB, KERNEL, ROCE

DRIVER = "580.178.04"
OLDER_DRIVER = "580.95.05"  # which lacks a security fix
MODULES = f"/lib/modules/{KERNEL}"
# As on a DGX H100: the storage and management ports take numbers between the rails'.
HGX_RAILS = [f"mlx5_{number}" for number in (0, 3, 4, 5, 6, 9, 10, 11)]


def gpu_switches(host, number=8, **gpu):
    """A PCIe switch for each GPU, half of them on each socket."""
    switches = [host.switch(host.socket(2 * index // number)) for index in range(number)]
    for switch in switches:
        host.gpu(switch, **gpu)
    return switches


def rails(host, switches, layer=IB, names=None, odd=None, **every):
    """A rail on each switch. `odd` maps a rail's position to the arguments in which it differs."""
    functions = []
    for index, switch in enumerate(switches):
        address = {"address": f"192.0.2.{index * 16 + 2 + host.number % 13}/28"} if layer == ROCE else {}
        name = names[index] if names else f"mlx5_{index}"
        functions.append(host.nic(name, switch, layer, **{**address, **every, **(odd or {}).get(index, {})}))
    return functions


def hgx(host, layer=IB, **rail_options):
    """Eight GPUs with a rail each, and two dual-port Ethernet cards with one port cabled."""
    functions = rails(host, gpu_switches(host), layer, HGX_RAILS, **rail_options)
    storage = {"device": "101d", "rate": 100}
    for socket, (up, down) in enumerate([("mlx5_1", "mlx5_2"), ("mlx5_7", "mlx5_8")]):
        bus, address = host.socket(socket), f"198.51.100.{socket + 2}/24"
        card = host.nic(up, bus, ROCE, address=address, default=not socket, pci={"speed": 16}, **storage)
        host.nic(down, bus, ROCE, state="disabled", pci={"speed": 16, "beside": card}, **storage)
    return functions


def nvidia_nic(host):
    """A card whose driver is not loaded yet. It is enough for `auto` to choose DOCA."""
    host.card(host.socket(0), "15b3", "1021", "020700")
    return host


def package(host, name, version):
    host.append("/var/lib/dpkg/status", f"Package: {name}\nStatus: install ok installed\nVersion: {version}\n")


def load(host, name, version=None, holders="-"):
    host.append("/proc/modules", f"{name} 16384 0 {holders} Live 0x0000000000000000")
    host.files(f"/sys/module/{name}", initstate="live", **({"version": version} if version else {}))


def install_module(host, name, *needs):
    dependencies = " ".join(f"updates/dkms/{need}.ko" for need in needs)
    host.append(f"{MODULES}/modules.dep", f"updates/dkms/{name}.ko: {dependencies}")


def dkms_tree(host, name, version, built=True):
    host.write(f"/var/lib/dkms/{name}/{version}/source/dkms.conf", "")
    if built:
        host.write(f"/var/lib/dkms/{name}/{version}/{KERNEL}/x86_64/log", "")
        host.link(f"/var/lib/dkms/{name}/kernel-{KERNEL}-x86_64", f"/var/lib/dkms/{name}/{version}/{KERNEL}/x86_64")


def build_tools(host):
    host.write(f"{MODULES}/build/Makefile", "")
    for name in ("dkms", "gcc", "make"):
        package(host, name, "1")


def ofed(host, kernel=KERNEL):
    tree = f"/usr/src/ofa_kernel/x86_64/{kernel}"
    host.write(f"{tree}/Module.symvers", "0x1234abcd\tib_register_peer_memory_client\tib_uverbs\tEXPORT_SYMBOL")
    host.link("/usr/src/ofa_kernel/default", tree)
    host.write("/usr/bin/ofed_info", "echo OFED-internal-25.10-1.7.1:")
    dkms_tree(host, "mlnx-ofed-kernel", "25.10", built=kernel == KERNEL)
    if kernel == KERNEL:
        install_module(host, "mlx_compat")
        load(host, "mlx_compat")


def driver(host, version=DRIVER, stub=False, dkms=True):
    install_module(host, "nvidia")
    install_module(host, "nvidia-peermem", *([] if stub else ["nvidia", "ib_uverbs"]))
    load(host, "nvidia", version)
    host.write("/proc/driver/nvidia/version", f"NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  {version}  R")
    if dkms:
        dkms_tree(host, "nvidia", version)


def working_stack(host, version=DRIVER):
    build_tools(host)
    ofed(host)
    driver(host, version)
    load(host, "nvidia_peermem", version)
    host.write("/etc/security/limits.conf", "* - memlock unlimited")
    host.write("/etc/systemd/system.conf", "[Manager]\nDefaultLimitMEMLOCK=infinity")


def start_process(host, name, holds=None, command_line=""):
    host.files("/proc/4242", comm=name, cmdline=command_line)
    if holds:
        host.path("/proc/4242/fd").mkdir()
        host.path("/proc/4242/fd/3").symlink_to(holds)


def plan(host, **variables):
    return make_plan(probe(str(host.root)), normalise(variables))


def apply(host, **variables):
    """Write nccl.conf, the files that follow it, and the records of the hardware, as the nccl role does."""
    facts = probe(str(host.root), files=named_files(variables.get("nccl_settings", {})))
    planned = make_plan(facts, normalise(variables))
    files = job_files(facts, planned)
    assert planned.conf, planned.blockers
    assert not files.blockers
    for path, content in files.write.items():
        host.write(path, content.encode())
    for path in files.delete:
        host.path(path).unlink()
    return planned


def chosen(planned):
    return [port.device for port in planned.rails]


def conf_keys(planned):
    assert planned.conf, planned.blockers
    return dict(line.split("=", 1) for line in planned.conf.splitlines() if line and not line.startswith("#"))


def ids(findings):
    return sorted(item.id for item in findings)


def findings(host, facts=None, **variables):
    """What verify finds, as Finding objects."""
    return [Finding(**item) for item in verdict(host, facts, **variables)["findings"]]


def verdict(host, facts=None, **variables):
    """`facts` adds those that only a live host has."""
    return verify({**probe(str(host.root)), **(facts or {})}, normalise(variables))


def found_by_site(host):
    """The ids that a run which is provisioning the host would report, without information."""
    found = verify(probe(str(host.root)), normalise({}), provisioning=True)["findings"]
    return {item["id"] for item in found if item["severity"] != "info"}


def only(host, facts=None, **variables):
    """The one finding of a host."""
    found = findings(host, facts, **variables)
    assert len(found) == 1, found
    return found[0]


def provision(host, **variables):
    working_stack(host)
    apply(host, **variables)


def unplug(host, address):
    shutil.rmtree(host.path(f"/sys/bus/pci/devices/{address}").resolve())


def subjects(found, name):
    return [item.subject for item in found if item.id == name]


def enable_service(host, service):
    host.write(f"/usr/lib/systemd/system/{service}.service", "")
    host.write(f"/etc/systemd/system/multi-user.target.wants/{service}.service", "")
    host.link(f"/run/systemd/units/invocation:{service}.service", "/proc")


def new_roce_host(host, gpus=8, **options):
    """As it comes out of the box: a rail beside each GPU, none with an address or switched on. Returns the rails."""
    functions = rails(host, gpu_switches(host, gpus), ROCE, **{"address": None, "state": "disabled", **options})
    host.netdev("eth0", address="198.51.100.2/24", default=True)
    enable_service(host, "systemd-networkd")
    return functions
