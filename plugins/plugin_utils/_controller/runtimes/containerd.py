"""NVIDIA's runtime for containerd, as tables that can follow the operator's own lines in config.toml."""

from __future__ import annotations

import json
import sys

from ....module_utils._gpufabric import paths
from ....module_utils._gpufabric.common import Data, InputError

# By the file's version, the plugin that runs Kubernetes' pods.
_PLUGINS = {2: "io.containerd.grpc.v1.cri", 3: "io.containerd.cri.v1.runtime"}
_RUNC = "io.containerd.runc.v2"


def nvidia_tables(text: str) -> list[str]:
    """Return the lines to add. There are none if containerd serves only Docker, or has that runtime already."""
    settings = _parsed(text)
    is_off = any(name.endswith("cri") for name in settings.get("disabled_plugins", []))
    if is_off:
        return []
    version = settings.get("version", 1 if settings else 2)
    if version not in _PLUGINS:
        raise InputError(f"{paths.CONTAINERD_CONF} has version {version}. Convert it with `containerd config migrate`.")
    runtimes = settings.get("plugins", {}).get(_PLUGINS[version], {}).get("containerd", {}).get("runtimes", {})
    if "nvidia" in runtimes:
        return []
    table = f'plugins."{_PLUGINS[version]}".containerd.runtimes'
    lines = [] if settings else [f"version = {version}"]
    if not runtimes:  # containerd 1 drops its default runtime once the file has any
        lines += [f"[{table}.runc]", f'runtime_type = "{_RUNC}"']
    # All pods of a node must have one cgroup driver.
    uses_systemd = bool(runtimes.get("runc", {}).get("options", {}).get("SystemdCgroup"))
    lines += [f"[{table}.nvidia]", f'runtime_type = "{_RUNC}"', f"[{table}.nvidia.options]"]
    lines += ['BinaryName = "/usr/bin/nvidia-container-runtime"', f"SystemdCgroup = {json.dumps(uses_systemd)}"]
    _parsed("\n".join([text, *lines]))  # a table that is written inline cannot be extended
    return lines


def _parsed(text: str) -> Data:
    if sys.version_info < (3, 11):
        raise InputError(f"Reading {paths.CONTAINERD_CONF} needs Python 3.11 or newer on the controller.")
    import tomllib

    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{paths.CONTAINERD_CONF} cannot be read or extended as TOML ({error}).") from error
