"""A throwaway QEMU guest with two sockets, each with a PCIe switch, a stand-in GPU and a rail."""

import json
import os
import shlex
import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from . import debian
from .image import image, kernel
from .payload import mirror_variables, payload
from .shell import CACHE, cache_bytecode, free_port, run, say

BOOT_TIMEOUT = 300
# With fixed addresses the emulator translates a shared library once, not for each process.
# On a busy machine the timer's ticks come late, and the kernel would take it for broken.
KERNEL_ARGUMENTS = "root=/dev/vda rw console=ttyS0 quiet mitigations=off norandmaps no_timer_check"
SSH_OPTIONS = ["-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null", "-oLogLevel=ERROR"]


class Guest:
    def __init__(self, name):
        self.name = name
        self.directory = CACHE / "guests" / name

    @classmethod
    @contextmanager
    def running(cls, name, **options):
        guest = cls(name)
        try:
            guest.create(**options)
            yield guest
        finally:
            guest.destroy()

    def create(self, system=None, rails="ipv4", number=0, cables=((), ()), iommu=False, sriov=False):
        """`system` is a directory like the image's, `rails` is as in boot/hardware, and each rail has cables' ends.

        With `sriov` the rails are Intel's igb, which has virtual functions.
        """
        self.destroy()
        system = system or image()
        root = system / "root"
        self.directory.mkdir(parents=True)
        disk = self.directory / "disk.qcow2"
        run("qemu-img", "create", "-q", "-f", "qcow2", "-F", "raw", "-b", system / "disk.raw", disk)
        port = free_port()
        (self.directory / "port").write_text(str(port))
        command_line = f"{KERNEL_ARGUMENTS} lab_rails={rails} lab_number={number}{' pci=realloc' if sriov else ''}"
        self._qemu = debian.qemu_10() if sriov else ["qemu-system-x86_64"]
        say(f"booting guest {self.name} ({'KVM' if _kvm_works() else 'emulated'})")
        self._hardware = [
            # With a thread for each CPU, QEMU 7.2 can keep running code that the kernel has patched, and hangs.
            *(["-accel", "kvm", "-cpu", "host"] if _kvm_works() else ["-accel", "tcg,thread=single"]),
            *["-machine", "q35", "-m", "2G", "-smp", "2,sockets=2", "-nodefaults", "-display", "none"],
            *(["-device", "intel-iommu,intremap=off"] if iommu else []),
            *["-serial", f"file:{self.directory / 'console.log'}"],
            *["-drive", f"id=root,if=none,file={disk},cache=unsafe", "-device", "virtio-blk-pci,bus=pcie.0,drive=root"],
            *["-drive", f"id=lab,if=none,file={payload() / 'disk.raw'},format=raw,readonly=on"],
            *["-device", "virtio-blk-pci,bus=pcie.0,drive=lab"],
            *["-netdev", f"user,id=mgmt,restrict=on,hostfwd=tcp:127.0.0.1:{port}-10.0.2.15:22"],
            *["-device", "virtio-net-pci,bus=pcie.0,netdev=mgmt,mac=52:54:00:00:00:01,romfile="],
            *_socket_devices(0, number, cables[0], sriov),
            *_socket_devices(1, number, cables[1], sriov),
            *["-monitor", f"unix:{self.directory / 'monitor'},server,nowait"],
            *["-daemonize", "-pidfile", self.directory / "pid"],
        ]
        files = ["-kernel", root / f"boot/vmlinuz-{kernel()}", "-initrd", root / f"boot/initrd.img-{kernel()}"]
        run(*self._qemu, *self._hardware, *files, "-append", command_line)
        self.wait_for_boot()
        if not _kvm_works():
            cache_bytecode(self)
        (self.directory / "inventory.json").write_text(json.dumps(self.inventory()))

    def stop_caching_bytecode(self):
        self.shell("rm -rf /var/cache/lab-bytecode")

    def boot_from_disk(self, *firmware):
        """From now on a boot loader starts the guest. `firmware` are QEMU's options for another than its BIOS."""
        boots = self.boots()
        self.shell("systemd-run --on-active=1 --timer-property=AccuracySec=1s systemctl poweroff")
        deadline = time.monotonic() + BOOT_TIMEOUT
        while (self.directory / "pid").exists() and time.monotonic() < deadline:
            time.sleep(1)
        run(*self._qemu, *self._hardware, *firmware)
        self.wait_for_boot(boots + 1)

    def destroy(self):
        pid_file = self.directory / "pid"
        if pid_file.exists():
            pid = int(pid_file.read_text())
            command_line = Path(f"/proc/{pid}/cmdline")
            # After a crash the number may belong to another process.
            if command_line.exists() and os.fsencode(pid_file) in command_line.read_bytes():
                os.kill(pid, signal.SIGKILL)
        shutil.rmtree(self.directory, ignore_errors=True)

    def inventory(self):
        return {"gpu_nodes": {"hosts": {self.name: self.connection()}, "vars": mirror_variables()}}

    def connection(self):
        return {
            "ansible_host": "127.0.0.1",
            "ansible_port": int((self.directory / "port").read_text()),
            "ansible_user": "root",
            "ansible_ssh_private_key_file": str(payload() / "ssh_key"),
            "ansible_ssh_common_args": " ".join(SSH_OPTIONS),
            "ansible_ssh_timeout": 60,
            "ansible_python_interpreter": "/usr/bin/python3",
        }

    def testinfra(self):
        import testinfra  # `make demo` runs without it

        port = (self.directory / "port").read_text()
        options = " ".join([*SSH_OPTIONS, "-oServerAliveInterval=5"])
        return testinfra.get_host(
            f"ssh://root@127.0.0.1:{port}", ssh_identity_file=str(payload() / "ssh_key"), ssh_extra_args=options
        )

    def shell(self, script):
        port = (self.directory / "port").read_text()
        login = ["-oConnectTimeout=20", "-i", payload() / "ssh_key", "-p", port, "root@127.0.0.1"]
        return run("ssh", *SSH_OPTIONS, *login, script, stdin=subprocess.DEVNULL)

    def wait_until(self, condition, seconds=180):
        self.shell(f"timeout {seconds} sh -c {shlex.quote(f'until {condition}; do sleep 2; done')}")

    def upload(self, source, destination):
        login = ["-i", payload() / "ssh_key", "-P", (self.directory / "port").read_text()]
        run("scp", "-r", *SSH_OPTIONS, *login, source, f"root@127.0.0.1:{destination}", stdin=subprocess.DEVNULL)

    def set_link(self, rail, state):
        """Pull a cable out (`off`) or plug it in (`on`)."""
        self._tell_qemu(f"set_link rail{rail} {state}")

    def freeze(self):
        """Like a host that has hung, it keeps its connections open and answers none."""
        self._tell_qemu("stop")

    def press(self, *keys, after):
        """Type at the console, once that shows this text."""
        deadline = time.monotonic() + BOOT_TIMEOUT
        while after not in self._console():
            if time.monotonic() > deadline:
                raise RuntimeError(f"{self.name} never showed {after!r}. Its console ends:\n{self._console()[-3000:]}")
            time.sleep(0.2)
        for key in keys:
            time.sleep(1)
            self._tell_qemu(f"sendkey {key}")

    def _console(self):
        return (self.directory / "console.log").read_text(errors="replace")

    def _tell_qemu(self, command):
        with socket.socket(socket.AF_UNIX) as monitor:
            monitor.connect(str(self.directory / "monitor"))
            monitor.sendall(f"{command}\n".encode())
            answer = b""
            while answer.count(b"(qemu)") < 2:
                answer += monitor.recv(4096)

    def pose_as_bare_metal(self):
        """Until the next boot. ACS and the IOMMU are left alone in a VM."""
        self.shell(
            "mountpoint -q /proc/cpuinfo || { sed 's/ hypervisor//' /proc/cpuinfo > /run/cpuinfo &&"
            " mount --bind /run/cpuinfo /proc/cpuinfo &&"
            " echo Metal > /run/vendor && mount --bind /run/vendor /sys/class/dmi/id/sys_vendor; }"
        )

    def boots(self):
        return len(self.shell("cat /var/log/lab-boots").splitlines())

    def wait_for_boot(self, number=1):
        deadline = time.monotonic() + BOOT_TIMEOUT
        while time.monotonic() < deadline:
            try:
                if self.boots() >= number:
                    self.shell("systemctl is-system-running --wait || true")
                    return
            except RuntimeError:
                pass  # sshd is not up yet
            time.sleep(2)
        raise RuntimeError(
            f"{self.name} did not boot in {BOOT_TIMEOUT} s. Its console ends:\n{self._console()[-6000:]}"
        )

    def reboot(self):
        boots = self.boots()
        self.shell("systemd-run --on-active=1 --timer-property=AccuracySec=1s systemctl reboot")
        self.wait_for_boot(boots + 1)


def _cable():
    """Its two ends."""
    ports = [free_port(socket.SOCK_DGRAM) for _ in range(2)]
    return [f"socket,localaddr=127.0.0.1:{near},udp=127.0.0.1:{far}" for near, far in (ports, ports[::-1])]


def star(count):
    """For each of that many guests its `cables`, which make each rail one segment through the first guest."""
    planes = [[_cable() for _ in range(count - 1)] for _ in range(2)]
    centre = [[near for near, _ in plane] for plane in planes]
    return [centre, *([[plane[number][1]] for plane in planes] for number in range(count - 1))]


def _kvm_works():
    # /dev/kvm can open on a CPU that cannot run guests.
    return os.access("/dev/kvm", os.W_OK) and bool({"vmx", "svm"} & set(Path("/proc/cpuinfo").read_text().split()))


def _socket_devices(n, number, cable_ends, sriov):
    devices = [
        f"pxb-pcie,id=host{n},bus=pcie.0,bus_nr={64 * (n + 1)},numa_node={n}",
        f"pcie-root-port,id=root{n},bus=host{n},chassis={10 + n}",
        f"x3130-upstream,id=switch{n},bus=root{n}",
        f"xio3130-downstream,id=gpu{n},bus=switch{n},chassis={20 + n}",
        f"xio3130-downstream,id=nic{n},bus=switch{n},chassis={30 + n}",
        f"pci-testdev,bus=gpu{n}",
        f"{'igb' if sriov else 'virtio-net-pci'},bus=nic{n},netdev=rail{n},mac=52:54:00:0{number}:01:0{n},romfile=",
    ]
    # A hub joins the rail to its cables. With none, the link is up and leads nowhere.
    netdevs = [f"hubport,hubid={n},id=rail{n}"]
    for k, end in enumerate(cable_ends):
        netdevs += [f"{end},id=cable{n}-{k}", f"hubport,hubid={n},id=port{n}-{k},netdev=cable{n}-{k}"]
    return [
        *["-object", f"memory-backend-ram,id=memory{n},size=1G"],
        *["-numa", f"node,nodeid={n},cpus={n},memdev=memory{n}"],
        *[word for netdev in netdevs for word in ("-netdev", netdev)],
        *[word for device in devices for word in ("-device", device)],
    ]
