"""Further Debian packages for a test host, which can reach no mirror itself."""

import hashlib
import tempfile
from pathlib import Path

from .image import USUAL, image
from .shell import cached, run, say, write

_AREAS = "main contrib non-free non-free-firmware"
_DEB = "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]"
SOURCES = "".join(
    f"{_DEB} {archive} {_AREAS}\n"
    for archive in (
        "http://deb.debian.org/debian bookworm",
        "http://deb.debian.org/debian-security bookworm-security",
    )
)
TRIXIE = f"{_DEB} http://deb.debian.org/debian trixie main\n"


def image_with(*names, sources=SOURCES):
    """The lab's image with these packages too, as a guest's `system`. Installing under emulation takes minutes."""

    def build(directory):
        root = directory / "root"
        run("cp", "--archive", image() / "root", root)
        install(Chroot(root), *names, sources=sources)
        run("mke2fs", "-q", "-t", "ext4", "-d", root, directory / "disk.raw", "8G")

    return cached(f"image-with-{_label(names, sources)}", [], build)


def unpacked(*names):
    """A directory that holds the files of these packages."""

    def build(directory):
        with tempfile.TemporaryDirectory() as downloads:
            download(Path(downloads), names)
            for name in names:
                (package,) = Path(downloads).glob(f"{name}_*.deb")
                run("dpkg-deb", "--extract", package, directory)

    return cached(f"unpacked-{_label(names)}", [], build)


def offer(machine, *names, sources=SOURCES):
    """Give the host a local source that holds these packages and what they need."""
    label, system = _label(names, sources), getattr(machine, "system", USUAL)
    directory = cached(
        f"debs-{label}-{system.suite}", [], lambda directory: download(directory, names, sources, system)
    )
    add_source(machine, directory, label)


def from_debian_13(name):
    """The path of a package that needs nothing newer than Debian 12 has."""
    directory = cached(f"trixie-{_label([name])}", [], lambda directory: download(directory, [name], TRIXIE))
    return next(directory.glob(f"{name}_*.deb"))


def qemu_10():
    """Return the command of Debian 13's QEMU, with its own libraries. Debian 12's emulates no NIC with SR-IOV."""

    def build(directory):
        with tempfile.TemporaryDirectory() as downloads:
            download(Path(downloads), ["qemu-system-x86", "libc6"], TRIXIE)
            for package in Path(downloads).glob("*.deb"):
                run("dpkg-deb", "--extract", package, directory)

    root, folder = cached(f"qemu-10-{_label([])}", [], build), "usr/lib/x86_64-linux-gnu"
    loader = [root / folder / "ld-linux-x86-64.so.2", "--library-path", f"{root / folder}:{image() / 'root' / folder}"]
    data = [word for name in ("qemu", "seabios") for word in ("-L", root / "usr/share" / name)]
    return ["env", f"QEMU_MODULE_DIR={root / folder}/qemu", *loader, root / "usr/bin/qemu-system-x86_64", *data]


def install_from_debian_13(machine, name):
    machine.upload(from_debian_13(name), f"/srv/{name}.deb")
    machine.shell(f"dpkg --install /srv/{name}.deb")


def add_source(machine, directory, label):
    machine.upload(directory, f"/srv/{label}")
    machine.shell(f"echo 'deb [trusted=yes] file:/srv/{label} ./' >> /etc/apt/sources.list && apt-get -q update")


def install(machine, *names, sources=SOURCES):
    """Their services are not started."""
    offer(machine, *names, sources=sources)
    return machine.shell(
        "printf '#!/bin/sh\\nexit 101\\n' > /usr/sbin/policy-rc.d && chmod +x /usr/sbin/policy-rc.d &&"
        f" DEBIAN_FRONTEND=noninteractive apt-get -qy --no-install-recommends install {' '.join(names)} 2>&1 &&"
        " rm /usr/sbin/policy-rc.d"
    )


class Chroot:
    def __init__(self, root):
        self.root = root

    def upload(self, source, destination):
        run("cp", "--archive", source, f"{self.root}{destination}")

    def shell(self, script):
        # The mounts and any process end with the namespaces, which also have no network.
        inside = 'mount -t proc proc "$0/proc" && mount --rbind /dev "$0/dev" && exec chroot "$0" sh -c "$1"'
        return run("unshare", "--mount", "--net", "--pid", "--fork", "sh", "-c", inside, self.root, script)


def _label(names, sources=SOURCES):
    return hashlib.sha256(" ".join([image().name, sources, *names]).encode()).hexdigest()[:8]


def download(directory, names, sources=SOURCES, system=USUAL):
    say(f"downloading {', '.join(names)}")
    with tempfile.TemporaryDirectory() as lists:
        write(directory / "sources", sources)
        settings = {
            "Dir::Etc::SourceList": directory / "sources",
            "Dir::Etc::SourceParts": "-",
            "Dir::Etc::PreferencesParts": lists,
            "Dir::State::Lists": lists,
            "Dir::State::Status": image(system) / "root/var/lib/dpkg/status",
            "Dir::Cache": lists,
            "Dir::Cache::Archives": directory,
            "APT::Sandbox::User": "root",
            "Debug::NoLocking": "true",
        }
        apt = ["apt-get", *(f"-o{name}={value}" for name, value in settings.items())]
        run(*apt, "update")
        run(*apt, "install", "--yes", "--download-only", "--no-install-recommends", *names)
    for file in directory.glob("*%*"):
        file.rename(directory / file.name.replace("%", "_"))  # apt would decode it in an address
    write(directory / "Packages", run("apt-ftparchive", "packages", ".", cwd=directory))
