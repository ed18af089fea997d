"""A Debian 12 tree for arm64, whose programs run through qemu-user."""

from . import debian
from .shell import LAB, cached, run, say, write

_PACKAGES = "systemd-sysv kmod python3 python3-apt initramfs-tools linux-image-arm64 linux-headers-arm64 dkms gcc"
# In a user namespace binfmt_misc is its own, so the machine's stays as it is.
_REGISTER = """
    mount -t binfmt_misc none /proc/sys/fs/binfmt_misc &&
    sed "s|:/usr/libexec/|:$0/usr/libexec/|" "$0/usr/lib/binfmt.d/qemu-aarch64.conf" \\
        > /proc/sys/fs/binfmt_misc/register &&
    exec "$@"
"""
# Only root outside a user namespace can give it every id, which dpkg needs.
_MAP_IDS = """
    unshare --user --mount --pid --fork --mount-proc \\
        sh -c 'until grep -q . /proc/self/gid_map; do sleep 0.1; done; exec "$@"' sh "$@" &
    until [ "$(readlink /proc/$!/ns/user)" != "$(readlink /proc/self/ns/user)" ]; do sleep 0.1; done
    echo 0 0 65536 > /proc/$!/uid_map && echo 0 0 65536 > /proc/$!/gid_map && wait $!
"""


def emulated():
    """A command that runs the rest of its arguments where arm64 programs can be run."""
    return ["sh", "-c", _MAP_IDS, "sh", "sh", "-c", _REGISTER, debian.unpacked("qemu-user-static")]


def image():
    return cached("image-arm64", [LAB / "arm.py"], _build)


def _build(directory):
    say("building the arm64 image (about ten minutes, once)")
    root = directory / "root"
    run(
        *[*emulated(), "mmdebstrap", "--variant=apt", "--architectures=arm64", "--skip=check/qemu"],
        f"--include={','.join(_PACKAGES.split())}",
        "--dpkgopt=path-exclude=/usr/share/doc/*",
        # Under emulation depmod and the initramfs would take minutes over the kernel's 4,000 modules.
        "--dpkgopt=path-exclude=/lib/modules/*/kernel/*",
        "--dpkgopt=force-unsafe-io",
        '--essential-hook=mkdir -p "$1/etc/initramfs-tools/conf.d"',
        '--essential-hook=printf "MODULES=list\\nCOMPRESSLEVEL=1\\n" > "$1/etc/initramfs-tools/conf.d/lab"',
        "bookworm",
        root,
    )
    write(root / "etc/apt/sources.list", "")
    (root / "srv/lab").mkdir()
