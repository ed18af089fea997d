"""Dresses a Debian container as EL 9: real dnf and rpm, and the stand-in packages as signed rpms."""

import tempfile
from pathlib import Path

from . import debian, packages
from .image import kernel
from .packages import Package
from .shell import write

MIRROR = "http://127.0.0.1:8082"
# rpm must know of the tools that Debian's packages provide.
TOOLS = [Package(name, "1") for name in ("gcc", "make", "python3-dnf-plugin-versionlock")]
KERNEL, NEWER_KERNEL = "6.1.0", "6.2.0"
BASE = [
    *TOOLS,
    *(Package("kernel-core", version) for version in (KERNEL, NEWER_KERNEL)),
    *(Package("kernel-devel-matched", version, [], [("kernel-core", version)]) for version in (KERNEL, NEWER_KERNEL)),
    Package("ucx", "9.0"),
]
EPEL = [Package("dkms", "3.2.2", [("(kernel-devel-matched if kernel-core)", None)]), Package("make", "2")]
OTHER_PROFILES = [
    Package("doca-all", "3.2.3", [("kernel-core", NEWER_KERNEL)]),
    Package("doca-networking", "3.2.3", [("only-in-crb", None)]),
]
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
gpg --armor --export | tee doca/public_keys/nvidia-doca-rpm-gpg-public-key.asc cuda/rhel9/x86_64/D42D0685.pub \\
    epel/RPM-GPG-KEY-EPEL-9 > base/key
gpg --batch --armor --detach-sign base/repodata/repomd.xml
cat > /etc/yum.repos.d/base.repo <<END
[base]
name=base
baseurl=file:///srv/el/base
gpgcheck=0
repo_gpgcheck=1
gpgkey=file:///srv/el/base/key
skip_if_unavailable=0
END
rpm --install --nosignature base/noarch/kernel-core-6.1.0-1.noarch.rpm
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
        "epel/9/Everything/x86_64": EPEL,
        "doca/3.2.3/rhel9/x86_64": [*packages.doca("3.2.3", "mlnx-ofa_kernel"), *OTHER_PROFILES],
        **{
            f"doca/{release}/rhel9/x86_64": packages.doca(release, "mlnx-ofa_kernel")
            for release in (packages.BROKEN_DOCA, packages.DOCA_WITH_DKMS)
        },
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
        **mirrors(MIRROR),
        "rdma_epel_key_fingerprints": [fingerprint],
        "ofed_key_fingerprints": [fingerprint],
        "nvidia_driver_key_fingerprints": [fingerprint],
    }


def mirrors(server):
    return {
        "ofed_mirror": f"{server}/doca",
        "nvidia_driver_mirror": f"{server}/cuda",
        "rdma_epel_mirror": f"{server}/epel",
    }


def _write_spec(package, tree, stem):
    for path, content in package.files.items():
        write(tree / stem / path, content, 0o755 if content.startswith("#!") else 0o644)
    lines = [
        *(f"Name: {package.name}", f"Version: {package.version}", "Release: 1", "BuildArch: noarch"),
        *("Summary: stand-in for tests", "License: GPL", "AutoReqProv: no"),
        *(f"Requires: {name} >= {lowest}" if lowest else f"Requires: {name}" for name, lowest in package.needs),
        *(f"Requires: {name} = {version}" for name, version in package.needs_exactly),
        *(f"Recommends: {name}" for name in package.recommends),
        *(f"Conflicts: {name}" for name in package.conflicts),
        *(["Provides: /bin/sh"] if package.name == "dkms" else []),
        *(["Provides: installonlypkg(kernel)"] if package.name == "kernel-core" else []),
        *("%description", "%install", f"cp -a /srv/el/{stem}/. %{{buildroot}}" if package.files else ""),
        *("%files", *(f"{'%config ' * path.startswith('etc/')}/{path}" for path in package.files)),
        *(["%post -p <lua>", f'os.execute("{package.after_install}")'] if package.after_install else []),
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
