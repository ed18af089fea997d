"""Dresses a Debian container as EL 9: real dnf and rpm, and the stand-in packages as signed rpms."""

import tempfile
from pathlib import Path

from . import debian, packages
from .image import kernel
from .packages import Package
from .shell import write

MIRROR = "http://127.0.0.1:8082"
# rpm must know of the tools that Debian's packages provide.
BASE = [Package(name, "1") for name in ("dkms", "gcc", "make", "python3-dnf-plugin-versionlock")]
BUILD = """
set -eu
cd /srv/el
gpg --batch --passphrase '' --quick-generate-key lab rsa2048 sign never
for repository in $(dirname $(find . -name '*.spec') | sort -u); do
    rpmbuild --quiet -bb --define "_rpmdir $PWD/$repository" --define '__os_install_post :' $repository/*.spec
    rpmsign --define '_gpg_name lab' --define '__gpg /usr/bin/gpg' --addsign $repository/noarch/*.rpm
    createrepo_c --quiet $repository
done
mkdir -p doca/public_keys /etc/yum.repos.d
gpg --armor --export | tee doca/public_keys/nvidia-doca-rpm-gpg-public-key.asc > cuda/rhel9/x86_64/D42D0685.pub
printf '[base]\\nname=base\\nbaseurl=file:///srv/el/base\\ngpgcheck=0\\n' > /etc/yum.repos.d/base.repo
rm /etc/os-release
printf 'ID=rocky\\nID_LIKE=rhel\\nVERSION_ID=9.6\\nPLATFORM_ID=platform:el9\\n' > /etc/os-release
echo 'Stand-in release 9.6' > /etc/redhat-release
systemd-run python3 -m http.server --bind 127.0.0.1 --directory /srv/el 8082
"""


def dress(container):
    """Returns the variables that point the roles at the rpm repositories."""
    tools = ["dnf", "dnf-plugins-core", "python3-dnf", "rpm", "createrepo-c", "gnupg"]
    debian.install(container, f"linux-headers-{kernel()}", *tools)
    repositories = {
        "base": BASE,
        "doca/3.2.3/rhel9/x86_64": packages.doca("3.2.3", "mlnx-ofa_kernel"),
        "cuda/rhel9/x86_64": packages.cuda(),
    }
    with tempfile.TemporaryDirectory() as tree:
        for directory, contents in repositories.items():
            for package in contents:
                _write_spec(package, Path(tree), f"{directory}/{package.name}-{package.version}")
        container.upload(tree, "/srv/el")
    container.shell(BUILD)
    fingerprint = container.shell("gpg --list-keys --with-colons | grep -m1 ^fpr | cut -d: -f10").strip()
    return {
        "ofed_mirror": f"{MIRROR}/doca",
        "nvidia_driver_mirror": f"{MIRROR}/cuda",
        "ofed_key_fingerprints": [fingerprint],
        "nvidia_driver_key_fingerprints": [fingerprint],
    }


def _write_spec(package, tree, stem):
    for path, content in package.files.items():
        write(tree / stem / path, content, 0o755 if content.startswith("#!") else 0o644)
    lines = [
        *(f"Name: {package.name}", f"Version: {package.version}", "Release: 1", "BuildArch: noarch"),
        *("Summary: stand-in for tests", "License: GPL", "AutoReqProv: no"),
        *(f"Requires: {name} >= {lowest}" if lowest else f"Requires: {name}" for name, lowest in package.needs),
        *(f"Conflicts: {name}" for name in package.conflicts),
        *(["Provides: /bin/sh"] if package.name == "dkms" else []),
        *("%description", "%install", f"cp -a /srv/el/{stem}/. %{{buildroot}}" if package.files else ""),
        *("%files", *(f"/{path}" for path in package.files)),
    ]
    if package.dkms:
        which = "-m {} -v {}".format(*package.dkms)
        # As in NVIDIA's rpms, a failed build does not fail the transaction.
        lines += [
            "%post",
            f"dkms install --force {which} -k {kernel()} || :",
            "%preun",
            f"dkms remove {which} --all || :",
        ]
    write(tree / f"{stem}.spec", "\n".join(lines) + "\n")
