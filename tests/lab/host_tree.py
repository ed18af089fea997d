"""Stand-in hosts: directory trees with the sysfs, procfs and /etc files that the probe reads."""

import ipaddress
import os
import struct
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

KERNEL = "6.8.0-60-generic"
IB, ROCE = "InfiniBand", "Ethernet"
LL = "link-local"
STATES = {
    "active": ("4: ACTIVE", "5: LinkUp"),
    "init": ("2: INIT", "5: LinkUp"),
    "down": ("1: DOWN", "2: Polling"),
    "disabled": ("1: DOWN", "3: Disabled"),
}
_EMPTY_GID = "0000" + ":0000" * 7


@dataclass
class Bus:
    """Where a card can be plugged in: a socket's root complex, or a switch."""

    directory: str
    socket: int | None
    bridged: bool = True
    bridge: dict = field(default_factory=dict)


@dataclass
class Function:
    directory: str
    bus: Bus

    @property
    def address(self):
        return self.directory.rpartition("/")[2]


def v1_and_v2(*addresses):
    """An mlx5 table: each address fills two slots, and None leaves a pair empty."""
    return [address and (address, version) for address in addresses for version in (1, 2)]


def config_space(acs_control):
    """4 KiB with an AER capability first, so that the ACS one has to be walked to."""
    space = bytearray(4096)
    struct.pack_into("<I", space, 0x100, 0x0001 | 1 << 16 | 0x148 << 20)
    struct.pack_into("<IHH", space, 0x148, 0x000D | 1 << 16, 0x5F, acs_control)
    return bytes(space)


class HostTree:
    def __init__(self, root, name="node", system=("ubuntu", "24.04"), architecture="x86_64", number=0):
        self.root = Path(root)
        self.number = number  # in its fleet, so that its rails have addresses of their own
        self._numbers = count(1)
        self.write("/etc/os-release", f'ID={system[0]}\nVERSION_ID="{system[1]}"')
        self.files("/proc/sys/kernel", hostname=name, osrelease=KERNEL, arch=architecture)
        self.write("/proc/net/route", "Iface\tDestination\tGateway\tFlags\tRefCnt\tUse\tMetric\tMask")
        self.write(f"/lib/modules/{KERNEL}/modules.dep", "")
        for socket in (0, 1):
            self.write(f"/sys/devices/system/node/node{socket}/cpulist", f"{socket * 8}-{socket * 8 + 7}")
            for cpu in range(socket * 8, socket * 8 + 8):
                twins = f"{cpu // 2 * 2}-{cpu // 2 * 2 + 1}"
                topology = f"/sys/devices/system/cpu/cpu{cpu}/topology"
                self.files(topology, physical_package_id=socket, thread_siblings_list=twins)

    def path(self, path):
        return self.root / path.lstrip("/")

    def write(self, path, content):
        directory, _, name = path.rpartition("/")
        self.files(directory, **{name: content})

    def append(self, path, line):
        self.write(path, (self.path(path).read_text() if self.path(path).exists() else "") + line)

    def files(self, directory, /, **contents):
        # The tests write a million of these, so this does without pathlib, and makes each directory once.
        files = {f"{self.root}/{directory}/{name}": content for name, content in contents.items()}
        for parent in set(map(os.path.dirname, files)):
            os.makedirs(parent, exist_ok=True)
        for path, content in files.items():
            with open(path, "wb") as file:
                file.write(content if isinstance(content, bytes) else f"{content}\n".encode())

    def link(self, path, target):
        self.path(path).parent.mkdir(parents=True, exist_ok=True)
        self.path(path).symlink_to(os.path.relpath(self.path(target), self.path(path).parent.resolve()))

    def socket(self, number):
        return Bus(f"/sys/devices/pci0000:{number * 0x80:02x}", number)

    def flat_bus(self):
        """A hypervisor's: no bridges and no NUMA."""
        return Bus("/sys/devices/pci0000:00", None, bridged=False)

    def switch(self, bus, acs_control=0):
        bridge = {"vendor": "1000", "device": "c034", "config": config_space(acs_control)}
        return Bus(self.card(bus, pci_class="060400", **bridge).directory, bus.socket, bridge=bridge)

    def card(self, bus, vendor, device, pci_class, beside=None, speed=32, width=16, **files):
        """A PCI function in a slot of its own, or a further function of the card `beside`."""
        if beside:
            slot = beside.directory[:-1]
            directory = next(f"{slot}{n}" for n in count() if not self.path(f"{slot}{n}").exists())
        else:
            above = bus.directory
            if bus.bridged:
                above = f"{above}/0000:{next(self._numbers):02x}:01.0"
                bridge = {"vendor": "8086", "device": "352a", "config": config_space(0), **bus.bridge}
                self._function(above, bus, pci_class="060400", **bridge)
            directory = f"{above}/0000:{next(self._numbers):02x}:00.0"
        links = {f"{which}_link_speed": f"{speed:.1f} GT/s PCIe" for which in ("current", "max")}
        files = {**links, "current_link_width": width, "max_link_width": width, **files}
        return self._function(directory, bus, vendor, device, pci_class, **files)

    def gpu(self, bus, device="2330", vendor="10de", pci_class="030200"):
        return self.card(bus, vendor, device, pci_class)

    def nic(self, name, bus, layer=IB, *, device="1021", vendor="15b3", pci=None, node_type="1: CA", **port):
        """An RDMA device with one port. `pci` holds further arguments of `card`, and the rest are those of `port`."""
        function = self.card(bus, vendor, device, "020700" if layer == IB else "020000", **(pci or {}))
        directory = f"{function.directory}/infiniband/{name}"
        guid = f"a088:c203:00{function.address[5:7]}:000{function.address[-1]}"
        self.files(directory, node_type=node_type, fw_ver="28.47.1026", board_id="MT_0000000838", node_guid=guid)
        self.link(f"{directory}/device", function.directory)
        self.link(f"/sys/class/infiniband/{name}", directory)
        self.port(name, function, layer, **port)
        return function

    def port(
        self, name, function, layer, number=1, state="active", rate=400, netdev=None, address=None, gids=None, **net
    ):
        """`gids` lists the table's slots as None, (address, version) or (address, version, netdev)."""
        directory = f"{function.directory}/infiniband/{name}/ports/{number}"
        slot = f"p{int(function.address[5:7], 16)}f{int(function.address[-1]) + number - 1}"
        netdev = netdev or f"{'ib' if layer == IB else 'en'}{slot}"
        logical, physical = STATES[state]
        self.files(directory, state=logical, phys_state=physical, rate=f"{rate} Gb/sec (4X NDR)", link_layer=layer)
        self.write(f"{directory}/counters/symbol_error", 0)
        self.netdev(netdev, function, address=address, up=state == "active" and layer == ROCE, port=number, **net)
        if layer == IB:
            mac = self.path(f"{function.directory}/net/{netdev}/address").read_text().strip()
            self.write(f"{function.directory}/net/{netdev}/address", f"00:00:10:49:fe:80{':00' * 8}:{mac}")
        if gids is None:
            gids = [(LL, 1)] if layer == IB else v1_and_v2(LL, *([address.partition("/")[0]] if address else []))
        for index, entry in enumerate([*gids, None]):
            self.write(f"{directory}/gids/{index}", _gid(entry[0], function) if entry else _EMPTY_GID)
            if entry:
                self.write(f"{directory}/gid_attrs/types/{index}", "RoCE v2" if entry[1] == 2 else "IB/RoCE v1")
            if entry and layer == ROCE:
                self.write(f"{directory}/gid_attrs/ndevs/{index}", [*entry[2:], netdev][0])

    def netdev(self, name, function=None, address=None, up=True, port=1, mtu=9000, default=False, kind=None, on=()):
        directory = f"{function.directory if function else '/sys/devices/virtual'}/net/{name}"
        mac = ":".join(f"{byte:02x}" for byte in b"\2" + name.encode()[-5:].rjust(5, b"\0"))
        self.files(directory, operstate="up" if up else "down", mtu=mtu, address=mac, dev_port=port - 1)
        self.write(f"{directory}/uevent", f"DEVTYPE={kind}" if kind not in (None, "vrf") else f"INTERFACE={name}")
        self.write(f"{directory}/flags", {"vrf": "0x481", "bond": "0x1403"}.get(kind, "0x1003"))
        self.link(f"/sys/class/net/{name}", directory)
        if function:
            self.link(f"{directory}/device", function.directory)
        for lower in on:
            self.link(f"{directory}/lower_{lower}", f"/sys/class/net/{lower}")
        if address:
            self._route(name, ipaddress.ip_interface(address).network, flags=1)
        if default:
            self._route(name, ipaddress.ip_network("0.0.0.0/0"), flags=3)

    def _route(self, netdev, network, flags):
        if network.version == 4:
            address, mask = (part.packed[::-1].hex() for part in (network.network_address, network.netmask))
            self.append("/proc/net/route", f"{netdev}\t{address}\t00000000\t{flags:04x}\t0\t0\t0\t{mask}")
        else:
            destination, nowhere = f"{network.network_address.packed.hex()} {network.prefixlen:02x}", "0" * 32
            self.append("/proc/net/ipv6_route", f"{destination} {nowhere} 00 {nowhere} 100 0 0 {flags:08x} {netdev}")

    def _function(self, directory, bus, vendor, device, pci_class, **files):
        node = -1 if bus.socket is None else bus.socket
        self.files(directory, vendor=f"0x{vendor}", device=f"0x{device}", numa_node=node, **files)
        self.write(f"{directory}/class", f"0x{pci_class}")
        function = Function(directory, bus)
        self.link(f"/sys/bus/pci/devices/{function.address}", directory)
        return function


def _gid(address, function):
    address = f"fe80::{function.address[5:7]}:1{function.address[-1]}" if address == LL else address
    number = int(ipaddress.IPv6Address(address if ":" in address else f"::ffff:{address}"))
    return ":".join(f"{number >> shift & 0xFFFF:04x}" for shift in range(112, -1, -16))
