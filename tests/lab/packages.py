"""What the stand-in packages hold. Names follow NVIDIA's; none of the content is theirs."""

from dataclasses import dataclass, field

from .shell import LAB

BROKEN_DOCA = "3.3.9"  # OFED does not compile
DOCA_WITH_BROKEN_ISER = "3.3.8"  # OFED compiles, so the install fails only when most of it is in place
DOCA_WITH_ISER = "3.3.0"  # not every release has iSER, as each DKMS tree costs an emulated guest a minute
DOCA_WITH_DKMS = "3.5.0"  # it needs a newer DKMS than Debian 12's, and its repository has one
DOCA_RELEASES = {
    "3.2.3": "25.10",
    DOCA_WITH_ISER: "26.01",
    BROKEN_DOCA: "26.02",
    DOCA_WITH_BROKEN_ISER: "26.03",
    DOCA_WITH_DKMS: "26.07",
}
MFT = dict(zip(DOCA_RELEASES, ["4.34.1", "4.35.0", "4.35.1", "4.35.2", "4.35.3"]))
FLASHED = "/var/log/lab-flashed"  # the firmware updater adds a line each time that it is installed
OPENIB_CONF = "/etc/infiniband/openib.conf"
IMEX_CONF = "/etc/nvidia-imex/config.cfg"
DRIVER_VERSIONS = ["580.95.05", "580.178.04", "595.91.07", "620.40.02"]
TOOLKIT_VERSIONS = ["1.19.1", "1.20.0"]
BROKEN_DRIVER = "590.48.01"
BROKEN_FABRIC = "/etc/lab-broken-fabric"  # while this file exists, fabric manager cannot start

# By release of AMD's driver, the version of its module and the code that the packages' versions end in.
AMD_RELEASES = {"6.4.4": ("6.12.12", "60404"), "30.20.1": ("6.16.6", "30200100"), "30.30": ("6.16.13", "30300000")}
BROKEN_AMD = "30.30"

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
    files: dict = field(default_factory=dict)  # those under etc/ are conffiles
    dkms: tuple = ()  # (name, version)
    recommends: list = field(default_factory=list)
    after_install: str = ""  # a shell command


def doca(release, dkms_name="mlnx-ofed-kernel"):
    ofed = DOCA_RELEASES[release]
    tools = {
        "usr/bin/ofed_info": f"#!/bin/sh\necho OFED-internal-{ofed}-1.0.0:\n",
        OPENIB_CONF[1:]: "ONBOOT=yes\n",
        **_service("openibd", "/sbin/modprobe mlx_compat"),
    }
    modules = _dkms_package(f"{dkms_name}-dkms", ofed, dkms_name, "ofed")
    if release == BROKEN_DOCA:
        modules.files[f"usr/src/{dkms_name}-{ofed}/mlx_compat.c"] += NO_COMPILE
    if release == DOCA_WITH_DKMS:
        modules.needs = [("dkms", "3.2")]
    bundled = [("mft", MFT[release]), ("ucx", f"1.{ofed}")]
    # ibacm stands for the parts of rdma-core, which the distribution has too. The name of ibdump gives nothing away.
    parts = [modules, Package(f"{dkms_name}-utils", ofed, files=tools), Package("ibdump", ofed)]
    if release in (DOCA_WITH_ISER, DOCA_WITH_BROKEN_ISER):
        parts.append(_storage_modules("iser", ofed, modules))
    if release == DOCA_WITH_BROKEN_ISER:
        parts[-1].files[f"usr/src/iser-{ofed}/storage.c"] += NO_COMPILE
    parts.append(Package("ibacm", f"{ofed.replace('.', '')}.0"))
    updater = Package("mlnx-fw-updater", ofed, after_install=f"echo {ofed} >> {FLASHED}")
    needs = [(part.name, part.version) for part in parts]
    return [
        Package("doca-ofed", release, needs, bundled, recommends=[updater.name]),
        *(Package(name, version) for name, version in bundled),
        *parts,
        updater,
        _storage_modules("mlnx-nfsrdma", ofed, modules),
    ]


def _storage_modules(name, version, ofed_modules):
    package = _dkms_package(f"{name}-dkms", version, name, "iser", MODULE="ib_iser" if name == "iser" else "rpcrdma")
    package.needs.append((ofed_modules.name, version))
    return package


def distribution_rdma():
    return [Package("ibacm", "44.0")]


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
        Package("nvidia-imex", version, files={**_service("nvidia-imex", "/bin/true"), IMEX_CONF[1:]: "LOG_LEVEL=4\n"}),
    ]


def amdgpu(release):
    """As AMD's have, the versions have an epoch, and the modules need exactly their own firmware."""
    module, code = AMD_RELEASES[release]
    modules = _dkms_package("amdgpu-dkms", f"{module}-{code}", "amdgpu", "amdgpu", MODULE_VERSION=module)
    firmware = Package("amdgpu-dkms-firmware", f"1:{module}.{code}")
    modules.version, modules.needs_exactly = firmware.version, [(firmware.name, firmware.version)]
    if release == BROKEN_AMD:
        modules.files[f"usr/src/amdgpu-{module}-{code}/amdgpu.c"] += NO_COMPILE
    return [modules, firmware]


def cuda():
    drivers = [package for version in [*DRIVER_VERSIONS, BROKEN_DRIVER] for package in driver(version)]
    toolkits = [package for version in TOOLKIT_VERSIONS for package in toolkit(version)]
    gdrcopy = _dkms_package("gdrdrv-dkms", "2.5", "gdrdrv", "iser", MODULE="gdrdrv")
    return [*drivers, *toolkits, gdrcopy, Package("nvlsm", "2025.06.5"), Package("mft", "4.36.0")]


def toolkit(version):
    """Its runtime is plain runc, and its CDI file lists no real GPU."""
    spec = "{cdiVersion: 0.5.0, kind: nvidia.com/gpu, devices: [{name: all, containerEdits: {env: [LAB_GPU=1]}}]}"
    base = {
        "usr/bin/nvidia-ctk": f"#!/bin/sh\nmkdir -p /run/cdi && echo '{spec}' > /run/cdi/nvidia.yaml\n",
        "usr/bin/nvidia-container-runtime": '#!/bin/sh\nexec runc "$@"\n',
        "etc/nvidia-container-toolkit/nvidia-cdi-refresh.env": "# NVIDIA_CTK_DEBUG=1\n",
        **_service("nvidia-cdi-refresh", "/usr/bin/nvidia-ctk"),
    }
    parts = [
        Package(
            "nvidia-container-toolkit-base", version, files=base, after_install="systemctl enable nvidia-cdi-refresh"
        ),
        Package("libnvidia-container-tools", version, files={"usr/bin/nvidia-container-cli": "#!/bin/sh\n"}),
        Package("libnvidia-container1", version),
    ]
    hook = {"usr/bin/nvidia-container-runtime-hook": "#!/bin/sh\n"}
    return [Package("nvidia-container-toolkit", version, [(part.name, version) for part in parts], files=hook), *parts]


def cuda_for_ubuntu():
    """Up to branch 580 the names carry the branch. Nothing makes a library give way to its renamed successor."""
    contents = []
    for version, suffix, other in (("580.178.04", "-580", ""), ("620.40.02", "", "-580")):
        modules = _dkms_package(f"nvidia-dkms{suffix}-open", version, "nvidia", "nvidia", LICENSE="Dual MIT/GPL")
        modules.conflicts = [f"nvidia-dkms{other}-open"]
        libraries = [Package(f"libnvidia-{name}{suffix}", version) for name in ("compute", "encode")]
        needs = [(modules.name, version), (libraries[0].name, version)]
        whole = Package(f"nvidia-driver{suffix}-open", version, needs, conflicts=["nvidia-driver-580-server-open"])
        either = f"{whole.name} (>= {version}) | nvidia-driver{suffix}-server-open"
        contents += [Package("nvidia-open", version, [(either, None)]), whole, modules, *libraries]
    return contents


def ubuntus_driver():
    """Canonical's own package, at the version that NVIDIA's repository has."""
    return [Package("nvidia-driver-580-server-open", "580.178.04")]


def cuda_that_needs_a_newer_dkms():
    """By name, two mirrors: NVIDIA's repository has that dkms, and a mirror of the driver alone would not."""
    contents = driver(DRIVER_VERSIONS[0])
    for package in contents:
        if package.dkms:
            package.needs = [("dkms", "3.1.8")]
    # Not the version of DOCA's stand-in, or apt would take the two for one package.
    return {"cuda-without-dkms": contents, "cuda-with-dkms": [*contents, Package("dkms", "3.2.1")]}


def kernel_update():
    """As on Ubuntu, the metapackage of the signed NVIDIA modules brings a new kernel too."""
    image = Package("linux-image-9.0.0-1-amd64", "9.0.0")
    modules = Package("linux-modules-nvidia-580-9.0.0-1-amd64", "9.0.0", [(image.name, None)])
    return [
        image,
        modules,
        Package("linux-image-amd64", "9.0.0", [(image.name, None)]),
        Package("linux-modules-nvidia-580-amd64", "6.1.0"),
        Package("linux-modules-nvidia-580-amd64", "9.0.0", [(modules.name, None)]),
    ]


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
