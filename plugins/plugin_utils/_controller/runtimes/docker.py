"""The keys that the collection adds to Docker's daemon.json. A key that the operator has set stays as it is."""

from __future__ import annotations

import copy
import json
from collections.abc import Collection

from ....module_utils._gpufabric import paths
from ....module_utils._gpufabric.common import Data, InputError
from ....module_utils._gpufabric.documents import from_json

NVIDIA_RUNTIME, CDI, MEMLOCK = "runtimes.nvidia", "features.cdi", "default-ulimits.memlock"
_VALUES: dict[str, object] = {
    NVIDIA_RUNTIME: {"path": "nvidia-container-runtime", "args": []},
    CDI: True,
    MEMLOCK: {"Name": "memlock", "Soft": -1, "Hard": -1},
}
# Docker refuses to start if its command line and its file both have one of these.
_FLAGS = {NVIDIA_RUNTIME: "add-runtime", CDI: "feature", MEMLOCK: "default-ulimit"}


def with_keys(
    text: str, wanted: Collection[str], added: Collection[str], flags: Collection[str]
) -> tuple[str, list[str]]:
    """Return the file's new text, and the keys in it that are the collection's. `added` are those of an earlier run."""
    before = from_json(text, paths.DOCKER_CONF) if text.strip() else {}
    sections = {key.partition(".")[0] for key in _VALUES}
    if not isinstance(before, dict) or not all(isinstance(before.get(name, {}), dict) for name in sections):
        raise InputError(f"{paths.DOCKER_CONF} is no JSON object with Docker's keys.")
    if wanted and "config-file" in flags:
        raise InputError(f"Docker's command line has --config-file, so it may not read {paths.DOCKER_CONF}.")
    settings: Data = copy.deepcopy(before)
    ours = []
    for key, value in _VALUES.items():
        section, __, name = key.partition(".")
        is_wanted = key in wanted and _FLAGS[key] not in flags
        is_ours = key in added and settings.get(section, {}).get(name) == value
        if is_wanted and (is_ours or name not in settings.get(section, {})):
            settings.setdefault(section, {})[name] = value
            ours.append(key)
        elif is_ours and key == NVIDIA_RUNTIME and settings.get("default-runtime") == "nvidia":
            ours.append(key)  # Docker would not start without it
        elif is_ours:
            del settings[section][name]
            if not settings[section]:
                del settings[section]
    return text if settings == before else json.dumps(settings, indent=2, ensure_ascii=False) + "\n", ours
