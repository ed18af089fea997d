"""What the stand-in packages hold. Names follow NVIDIA's; none of the content is theirs."""

from dataclasses import dataclass, field

from .shell import LAB

BROKEN_DOCA = "3.3.9"
DOCA_WITH_ISER = "3.3.0"  # only one, as each DKMS tree costs an emulated guest a minute
DOCA_RELEASES = {"3.2.3": "25.10", "3.3.0": "26.01", BROKEN_DOCA: "26.02"}
MFT = {"3.2.3": "4.34.1", "3.3.0": "4.35.0", BROKEN_DOCA: "4.35.1"}
DRIVER_VERSIONS = ["580.95.05", "580.178.04", "595.91.07"]
BROKEN_DRIVER = "590.48.01"
BROKEN_FABRIC = "/etc/lab-broken-fabric"  # while this file exists, fabric manager cannot start

NO_COMPILE = "int broken(void) { return no_such_symbol; }\n"

SERVICE = """\
[Unit]
Description=Stand-in for {name}
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart={command}
[Install]
WantedBy=multi-user.target
"""


@dataclass
class Package:
    name: str
    version: str
    needs: list = field(default_factory=list)  # (name, lowest version or None)
    needs_exactly: list = field(default_factory=list)  # (name, version)
    conflicts: list = field(default_factory=list)
    files: dict = field(default_factory=dict)
    dkms: tuple = ()  # (name, version)


def doca(release, dkms_name="mlnx-ofed-kernel"):
    ofed = DOCA_RELEASES[release]
    tools = {
        "usr/bin/ofed_info": f"#!/bin/sh\necho OFED-internal-{ofed}-1.0.0:\n",
        **_service("openibd", "/sbin/modprobe mlx_compat"),
    }
    modules = _dkms_package(f"{dkms_name}-dkms", ofed, dkms_name, "ofed")
    if release == BROKEN_DOCA:
        modules.files[f"usr/src/{dkms_name}-{ofed}/mlx_compat.c"] += NO_COMPILE
    bundled = [("mft", MFT[release]), ("ucx", f"1.{ofed}")]
    parts = [modules, Package(f"{dkms_name}-utils", ofed, files=tools)]
    if release == DOCA_WITH_ISER:
        parts.append(_dkms_package("iser-dkms", ofed, "iser", "iser"))
        parts[-1].needs.append((modules.name, ofed))
    return [
        Package("doca-ofed", release, [(part.name, ofed) for part in parts], bundled),
        *(Package(name, version) for name, version in bundled),
        *parts,
    ]


def driver(version):
    def flavour(meta, module, rival_meta, rival_module, licence):
        modules = _dkms_package(module, version, "nvidia", "nvidia", LICENSE=licence)
        modules.conflicts = [rival_module]
        if version == BROKEN_DRIVER:
            modules.files[f"usr/src/nvidia-{version}/nvidia.c"] += NO_COMPILE
        # As in NVIDIA's repository the dependencies are ">=", so a pinned metapackage locks nothing.
        return [
            Package(meta, version, [(module, version), ("nvidia-persistenced", version)], conflicts=[rival_meta]),
            modules,
        ]

    persistenced = {
        "usr/bin/nvidia-persistenced": "#!/bin/sh\nexec /sbin/modprobe nvidia\n",
        **_service("nvidia-persistenced", "/usr/bin/nvidia-persistenced --no-persistence-mode"),
    }
    return [
        *flavour("nvidia-open", "nvidia-kernel-open-dkms", "cuda-drivers", "nvidia-kernel-dkms", "Dual MIT/GPL"),
        *flavour("cuda-drivers", "nvidia-kernel-dkms", "nvidia-open", "nvidia-kernel-open-dkms", "NVIDIA"),
        Package("nvidia-persistenced", version, files=persistenced),
        Package(
            "nvidia-fabricmanager",
            version,
            files=_service("nvidia-fabricmanager", f"/usr/bin/test ! -e {BROKEN_FABRIC}"),
        ),
        Package("nvidia-driver-cuda", version),
        Package("libnvidia-nscq", version),
        Package("nvidia-imex", version, files=_service("nvidia-imex", "/bin/true")),
    ]


def cuda():
    drivers = [package for version in [*DRIVER_VERSIONS, BROKEN_DRIVER] for package in driver(version)]
    return [*drivers, Package("nvlsm", "2025.06.5"), Package("mft", "4.36.0")]


def cuda_that_needs_a_newer_dkms():
    """By name, two mirrors: NVIDIA's repository has that dkms, and a mirror of the driver alone would not."""
    contents = driver(DRIVER_VERSIONS[0])
    for package in contents:
        if package.dkms:
            package.needs = [("dkms", "3.1.8")]
    # Not the version of DOCA's stand-in, or apt would take the two for one package.
    return {"cuda-without-dkms": contents, "cuda-with-dkms": [*contents, Package("dkms", "3.2.1")]}


def kernel_update():
    image = Package("linux-image-9.0.0-1-amd64", "9.0.0")
    return [image, Package("linux-image-amd64", "9.0.0", [(image.name, None)])]


def legacy():
    service = _service("nv_peer_mem", "/sbin/modprobe nv_peer_mem")
    return [
        Package("nvidia-peer-memory", "1.3", files=service),
        _dkms_package("nvidia-peer-memory-dkms", "1.3", "nv_peer_mem", "nv_peer_mem"),
    ]


def _service(name, command):
    return {f"usr/lib/systemd/system/{name}.service": SERVICE.format(name=name, command=command)}


def _dkms_package(name, version, dkms_name, source, **values):
    files = {}
    for file in (LAB / "standins" / source).iterdir():
        text = file.read_text()
        for key, value in {"NAME": dkms_name, "VERSION": version, **values}.items():
            text = text.replace(f"@{key}@", value)
        files[f"usr/src/{dkms_name}-{version}/{file.name}"] = text
    return Package(name, version, [("dkms", None)], files=files, dkms=(dkms_name, version))
