"""What a test host finds at /srv/lab: signed stand-in repositories in NVIDIA's layout, and boot scripts."""

import gzip
import shutil
import tempfile
from pathlib import Path

from . import debian, packages
from .shell import LAB, cached, run, say, write

MIRROR = "http://127.0.0.1:8080"


def payload():
    """A directory with `tree`, `disk.raw` (the same as a file system) and the guests' `ssh_key`."""
    return cached("payload", [LAB / "payload.py", LAB / "packages.py", LAB / "standins", LAB / "boot"], _build)


def mirror_variables():
    """The ordinary variables that point the roles at the stand-in repositories."""
    fingerprint = (payload() / "fingerprint").read_text()
    return {
        "ofed_mirror": f"{MIRROR}/doca",
        "ofed_key_fingerprints": [fingerprint],
        "nvidia_driver_mirror": f"{MIRROR}/cuda",
        "nvidia_driver_key_fingerprints": [fingerprint],
        "amd_driver_mirror": f"{MIRROR}/amd",
        "amd_driver_key_fingerprints": [fingerprint],
    }


class Signer:
    """A throwaway signing key."""

    def __init__(self, home):
        self.home = home
        self.gpg("--passphrase", "", "--quick-generate-key", "gpufabric lab stand-in", "rsa2048", "sign", "never")
        listing = self.gpg("--list-keys", "--with-colons").splitlines()
        self.fingerprint = next(line.split(":")[9] for line in listing if line.startswith("fpr"))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        run("gpgconf", "--homedir", self.home, "--kill", "gpg-agent")

    def gpg(self, *arguments):
        return run("gpg", "--homedir", self.home, "--batch", "--yes", *arguments)

    def export(self, path, *options):
        path.parent.mkdir(parents=True, exist_ok=True)
        self.gpg(*options, "--output", path, "--export")


def _build(directory):
    say("building the stand-in repositories")
    tree = directory / "tree"
    shutil.copytree(LAB / "boot", tree / "boot")
    run("gcc", "-shared", "-fPIC", "-o", tree / "libcuda.so.1", LAB / "standins/libraries/cuda.c")
    run("gcc", "-shared", "-fPIC", "-o", tree / "libamdhip64.so.7", LAB / "standins/libraries/hip.c")
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", directory / "ssh_key")
    shutil.copy(directory / "ssh_key.pub", tree)
    doca, cuda = tree / "mirror/doca", tree / "mirror/cuda"
    with tempfile.TemporaryDirectory() as home, Signer(home) as signer:
        write(directory / "fingerprint", signer.fingerprint)
        for release in packages.DOCA_RELEASES:
            _doca_repository(doca / release / "debian12/x86_64", release, signer)
        signer.export(doca / "public_keys/nvidia-doca-debian-gpg-public-key.gpg")
        apt_repository(cuda / "debian12/x86_64", packages.cuda(), signer, "NVIDIA CUDA")
        signer.export(cuda / "debian12/x86_64/3bf863cc.pub", "--armor")
        _link_other_systems(doca, cuda)
        _amd_repositories(tree / "mirror/amd", signer)
        apt_repository(cuda / "ubuntu2404/x86_64", packages.cuda_for_ubuntu(), signer, "NVIDIA CUDA")
        signer.export(cuda / "ubuntu2404/x86_64/3bf863cc.pub", "--armor")
        apt_repository(tree / "ubuntu", packages.ubuntus_driver(), signer)
        apt_repository(tree / "distribution-rdma", packages.distribution_rdma(), signer)
        for name, contents in packages.cuda_that_needs_a_newer_dkms().items():
            apt_repository(tree / "mirror" / name, contents, signer, "NVIDIA CUDA")
            signer.export(tree / "mirror" / name / "3bf863cc.pub", "--armor")
        apt_repository(tree / "kernel-update", packages.kernel_update(), signer)
        apt_repository(tree / "legacy", packages.legacy(), signer)
        apt_repository(tree / "in-the-way", [packages.Package("site-mpi", "4.1", conflicts=["ucx"])], signer)
    run("mke2fs", "-q", "-t", "ext4", "-d", tree, directory / "disk.raw", "32M")


def _doca_repository(directory, release, signer):
    contents = packages.doca(release)
    if release == packages.DOCA_WITH_DKMS:
        directory.mkdir(parents=True)
        shutil.copy(debian.from_debian_13("dkms"), directory)
    else:
        contents.append(packages.Package("dkms", "3.2.2"))  # it is empty, so nothing builds on a host that takes it
    apt_repository(directory, contents, signer, f"DOCA-HOST-{release}")


def _amd_repositories(mirror, signer):
    """AMD's are not flat: each has the suite jammy with the component main."""
    signer.export(mirror / "rocm/rocm.gpg.key", "--armor")
    for release in packages.AMD_RELEASES:
        directory = mirror / "amdgpu" / release / "ubuntu"
        suite = directory / "dists/jammy"
        (directory / "pool").mkdir(parents=True)
        for package in packages.amdgpu(release):
            _deb(package, directory / "pool")
        write(suite / "main/binary-amd64/Packages", run("apt-ftparchive", "packages", "pool", cwd=directory))
        fields = {"Suite": "jammy", "Components": "main", "Architectures": "amd64"}
        options = [f"-oAPT::FTPArchive::Release::{name}={value}" for name, value in fields.items()]
        write(suite / "Release", run("apt-ftparchive", *options, "release", ".", cwd=suite))
        signer.gpg("--output", suite / "InRelease", "--clearsign", suite / "Release")


def _link_other_systems(doca, cuda):
    """The stand-ins are sources and scripts, and so serve Debian 13 and Arm as well."""
    for release in packages.DOCA_RELEASES:
        (doca / release / "debian13").symlink_to("debian12")
        (doca / release / "debian12/arm64-sbsa").symlink_to("x86_64")
    (cuda / "debian13").symlink_to("debian12")
    (cuda / "debian12/sbsa").symlink_to("x86_64")
    (cuda / "debian12/x86_64/8793F200.pub").symlink_to("3bf863cc.pub")


def apt_repository(directory, contents, signer, label="lab"):
    directory.mkdir(parents=True, exist_ok=True)
    for package in contents:
        _deb(package, directory)
    index = run("apt-ftparchive", "packages", ".", cwd=directory)
    write(directory / "Packages", index)
    (directory / "Packages.gz").write_bytes(gzip.compress(index.encode()))
    release = run("apt-ftparchive", f"-oAPT::FTPArchive::Release::Label={label}", "release", ".", cwd=directory)
    write(directory / "Release", release)
    signer.gpg("--output", directory / "InRelease", "--clearsign", directory / "Release")


def _deb(package, directory):
    needs = [f"{name} (>= {lowest})" if lowest else name for name, lowest in package.needs]
    needs += [f"{name} (= {version}-1)" for name, version in package.needs_exactly]
    control = {
        "Package": package.name,
        "Version": f"{package.version}-1",
        "Architecture": "all",
        "Maintainer": "gpufabric lab",
        "Depends": ", ".join(needs),
        "Recommends": ", ".join(package.recommends),
        "Conflicts": ", ".join(package.conflicts),
        "Description": "stand-in for tests",
    }
    files = {"DEBIAN/control": "".join(f"{key}: {value}\n" for key, value in control.items() if value)}
    if conffiles := [f"/{path}\n" for path in package.files if path.startswith("etc/")]:
        files["DEBIAN/conffiles"] = "".join(conffiles)
    if package.after_install:
        files["DEBIAN/postinst"] = f"#!/bin/sh\n{package.after_install}\n"
    if package.dkms:
        name, version = package.dkms
        files["DEBIAN/postinst"] = f'#!/bin/sh\nexec /usr/lib/dkms/common.postinst {name} {version} "" "" "$2"\n'
        files["DEBIAN/prerm"] = f"#!/bin/sh\ndkms remove -m {name} -v {version} --all || true\n"
    with tempfile.TemporaryDirectory() as root:
        Path(root).chmod(0o755)
        for path, content in {**files, **package.files}.items():
            write(Path(root, path), content, 0o755 if content.startswith("#!") else 0o644)
        run("dpkg-deb", "--root-owner-group", "-Zgzip", "--build", root, directory)
