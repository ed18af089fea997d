"""What differs from release 0.1.1 on purpose. The changelog gives each."""

import fnmatch

from plugins.module_utils._gpufabric import paths

# These only gain lines.
EXTENDED_FILES = {paths.APT_PREFERENCES.format("doca"), paths.DNF_SOURCE.format("doca"), paths.UNIT.format("roce")}
# It has another text, and is no longer written for a driver that is not ours.
DKMS_OVERRIDE = "/etc/dkms/nvidia.conf"
# The starts of their names. The tests of their own roles render them.
NEW_TEMPLATES = (
    "amdgpu",
    *("toolkit", "sriov", "gpufabric-sriov", "rdma-namespace"),
    *("nvidia-options", "dkms-after-driver", "tuning", "gpufabric-governor"),
)
NEW_FILES = {paths.HARDWARE_RECORD, paths.REPLACED_RECORD, paths.KERNEL_PIN}
# These gain lines on a host that has nvlsm, or whose kernel dnf holds.
LOCKS = {paths.APT_PREFERENCES.format("cuda"), paths.DNF_LOCKS}
# A new install adds keys to these.
GROWN_RECORDS = {paths.OFED_RECORD, paths.DRIVER_RECORD}
CHANGED_FILES = {*EXTENDED_FILES, DKMS_OVERRIDE, *NEW_FILES}
# The jobs get more variables and capabilities, and the link between MLAG peers gets QoS.
_CHANGED_OUTPUT = ("*/kubernetes/jobs/*", "onyx/switches/leafm?.cfg")


# Unset, each now follows the host, its fleet or the kind of test.
CHANGED_DEFAULTS = {
    'variable ofed ofed_version = "3.2.3"',
    "variable nvidia_driver nvidia_driver_branch = 580",
    "variable benchmark benchmark_min_share = 0.8",
}
NOW_AUTO = "variable host_tuning host_tuning_acs = false"
NOW_ERRORS = {
    f"finding {name} warning"
    for name in ("acs_enabled", "iommu_translating", "link_errors", "memlock_limited", "pcie_degraded")
}


def keys_in(document, place=""):
    """Return the dotted path of every key. A step's work is left out, as that follows the host."""
    if isinstance(document, list):
        return {key for item in document for key in keys_in(item, place)}
    if not isinstance(document, dict) or place.endswith(".work"):
        return set()
    return {key for name, item in document.items() for key in {f"{place}.{name}", *keys_in(item, f"{place}.{name}")}}


def values_in(document, place=""):
    """Return every value by its dotted path, and every list's length. A later release may add keys, but no items."""
    if isinstance(document, dict):
        parts, own = document.items(), {}
    elif isinstance(document, list):
        parts, own = enumerate(document), {place: f"{len(document)} items"}
    else:
        return {place: document}
    return own | {key: value for name, item in parts for key, value in values_in(item, f"{place}.{name}").items()}


def without_changed_output(hashes):
    """Of the switch configurations and manifests, every name, and the hashes that must stay."""
    return {
        path: None if any(fnmatch.fnmatch(path, pattern) for pattern in _CHANGED_OUTPUT) else digest
        for path, digest in hashes.items()
    }
