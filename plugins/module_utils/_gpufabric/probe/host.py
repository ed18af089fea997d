"""The whole probe, in one call."""

from __future__ import annotations

import os
from collections.abc import Iterable

from .. import paths
from ..common import SCHEMA, InputError
from ..facts import Facts
from . import (
    boot,
    connection,
    job_environment,
    modules,
    network,
    nic_settings,
    pci,
    rdma,
    software,
    system,
    tools,
    workload,
)
from .amd import add_error_counts, has_only_amd_gpus
from .apt_sources import read_apt_sources
from .containers import read_runtimes, read_toolkit
from .gpu_health import query_gpus, read_xids
from .held_kernel import add_kernel_on_offer, hold_manager
from .inspection import inspect
from .job_needs import read_job_needs
from .neighbours import read_fabric
from .next_kernel import read_next_kernel
from .packages import is_dpkg_running, read_packages
from .rdma_dependents import read_ofed_dependents
from .replaced import find_backup
from .tree import Tree
from .tuning import read_tuning


def probe(
    root: str = "/",
    kernel: str | None = None,
    nccl_conf: str = paths.NCCL_CONF,
    packages: Iterable[str] = (),
    image: bool = False,
    qos: bool = False,
    firmware: Iterable[str] = (),
    files: Iterable[str] = (),
    gpu_health: bool = True,
    login_shell: bool = True,
    vfs: int = 0,
    links: bool = False,
) -> Facts:
    """Return a host's facts. For an `image`, the builder's kernel and hardware are not read.

    Without `gpu_health`, the GPUs' driver, the libraries, the fabric and the package manager are not asked anything.
    """
    if not os.path.isdir(root):
        raise InputError(
            f"{root} is not a directory. rdma_sysroot names a copy of a host's root; for a snapshot use rdma_snapshot."
        )
    tree = Tree(root, hidden=("/proc/", "/sys/", "/run/") if image else ())
    # A build VM's processes are its own, and show a host at work that was taken for an image.
    at_work = tree if not image or system.is_contained(Tree(root)) else Tree(root)
    netdevs, default_route = network.read_interfaces(tree)
    devices, device_directories = rdma.read_devices(tree, netdevs)
    functions = pci.read_functions(tree, device_directories)
    rdma.add_port_details(tree, devices, functions)

    operating_system = system.read_os(tree)
    kernels = system.read_kernel(tree, kernel or ("newest" if image else None), operating_system["contained"])
    target = kernels["target"]
    dependencies = modules.read_dependencies(tree, target)
    loaded = modules.read_loaded(tree)
    installed = modules.read_installed(tree, target, dependencies)
    backup, rccl_backup = (find_backup(tree, path) for path in (nccl_conf, paths.RCCL_CONF))
    asks_shell = login_shell and tree.is_live and not image
    inherited = job_environment.read_environment(tree, asks_shell, with_pam=not operating_system["contained"])
    environment = inherited.nccl
    named = [nccl_conf, *files, *job_environment.find_named_files(tree, nccl_conf, environment)]
    versions, half_installed, remnants = read_packages(tree, list(packages))
    processes, slurm_jobs = workload.read_work(at_work)

    facts: Facts = {
        "schema": SCHEMA,
        "hostname": tree.value("/proc/sys/kernel/hostname") or tree.value("/etc/hostname"),
        "devices": devices,
        "exclusive_namespaces": tree.value("/sys/module/ib_core/parameters/netns_mode") == "N",
        "node_descriptions": rdma.read_descriptions(tree, devices, functions),
        "netdevs": netdevs,
        "default_route": default_route,
        "connection": connection.read_connection(tree, netdevs),
        "netplan": tools.is_installed(tree, "netplan") and bool(tree.glob("/etc/netplan/*.yaml")),
        "gpus": pci.find_gpus(functions),
        "pci": functions,
        "numa_nodes": pci.read_numa_nodes(tree),
        "os": operating_system,
        "kernel": kernels,
        "kernel_compiler": system.read_compiler(tree, target),
        "has_update_initramfs": tools.is_installed(tree, "update-initramfs"),
        "boot": boot.read_boot(tree, kernels, installed),
        "modules": {"loaded": loaded, "installed": installed},
        "peer_memory": modules.read_peer_memory(tree, target, installed),
        "dkms": modules.read_dkms(tree, target),
        "ofed": software.read_ofed(tree, installed),
        "ofed_dependents": read_ofed_dependents(tree, dependencies),
        "driver": software.read_driver(tree, loaded, installed),
        "packages": versions,
        "half_installed": half_installed,
        "package_remnants": remnants,
        "dpkg_running": is_dpkg_running(tree),
        "dpkg_interrupted": bool(tree.names("/var/lib/dpkg/updates")),
        "apt_sources": read_apt_sources(tree),
        "services": software.read_services(tree),
        "files": software.read_managed_files(tree, [*named, *filter(None, (backup, rccl_backup))]),
        "directories": software.read_managed_directories(tree, nccl_conf),
        "nccl_environment": environment,
        "library_environment": inherited.libraries,
        "cuda_environment": inherited.cuda,
        "asked_login_shell": inherited.login is not None,
        "isolates_devices": pci.isolates_devices(tree),
        "has_rdma_cm": tree.exists("/dev/infiniband/rdma_cm"),
        "container_toolkit": read_toolkit(tree),
        "container_runtimes": read_runtimes(tree, versions),
        "driver_parameters": software.read_driver_parameters(tree),
        "driver_registry": software.read_driver_registry(tree),
        "nccl_topology_files": job_environment.find_topology_files(tree, nccl_conf, environment),
        "memlock": job_environment.read_memlock(tree, inherited.login),
        "tuning": read_tuning(tree),
        "memory_mib": system.read_memory_mib(tree),
        "uptime": system.read_uptime(tree),
        "signing_keys": boot.read_signing_keys(tree),
        "free_mib": system.read_free_mib(tree),
        "processes": processes,
        "slurm_jobs": slurm_jobs,
    }
    add_error_counts(tree, facts)
    facts["job_needs"] = read_job_needs(tree, facts, asks_libraries=gpu_health and tree.is_live and not image)
    if not (image or operating_system["contained"]) and (following := read_next_kernel(tree, kernels)):
        facts["next_kernel"] = following
    if gpu_health and tree.is_live and not image and (manager := hold_manager(facts)):
        add_kernel_on_offer(tree, facts, manager)
    if image:
        builder = system.read_os(Tree(root))
        facts["image_builder"] = "container" if builder["contained"] else "vm" if builder["virtual"] else "metal"
        if facts["image_builder"] == "vm" and has_only_amd_gpus(Tree(root)):
            facts["builder_has_amd_gpus"] = True
    if backup:
        facts["nccl_backup"] = backup
    if rccl_backup:
        facts["rccl_backup"] = rccl_backup
    if rocm := tree.value("/opt/rocm/.info/version", r"([0-9]+\.[0-9]+).*"):
        facts["rocm_version"] = rocm
    if gpu_health and tree.is_live and facts["gpus"] and "nvidia" in loaded:
        facts["gpu_query"] = query_gpus(tree)
        facts["xids"] = read_xids(tree)
    if gpu_health and tree.is_live and devices:
        read_fabric(tree, facts)
        network.add_gateways_of_all_tables(tree, netdevs)
    if tree.failures:
        facts["read_failures"] = tree.failures
    if qos and tree.is_live:
        facts["qos"] = nic_settings.read_qos(tree, facts)
    cards = [functions[device["pci"]] for device in devices if device["pci"] in functions and device["pci"]]
    if any(card.get("most_vfs", 0) < vfs and not card.get("physical_function") for card in cards):
        firmware = [*firmware, "SRIOV_EN", "NUM_OF_VFS"]
    if firmware and tree.is_live:
        facts["firmware"] = nic_settings.read_firmware(tree, facts, list(firmware))
    if links and tree.is_live and not image:
        facts["inspection"] = inspect(tree, facts)
    return facts
