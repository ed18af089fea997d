"""What the subcommands share: reading the host and its settings, and the form of a result."""

from __future__ import annotations

import time
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from .. import paths
from ..checks.verdict import links_are_training
from ..common import Data, InputError
from ..documents import from_document
from ..facts import Facts
from ..probe.host import probe
from ..probe.tree import Tree
from ..settings.nccl_keys import named_files
from ..settings.variables import Settings, normalise

POLL_SECONDS = 2


class CommandResult(NamedTuple):
    good: bool
    data: Mapping[str, object]
    text: str


def read_host(options: Namespace, wait: int = 0, to_verify: bool = False) -> tuple[Facts, Settings]:
    """Return the host's facts and settings.

    Links get `wait` seconds to train. What only verifying needs is slow to read.
    """
    settings, deadline = read_settings(options, paths.SETTINGS), time.monotonic() + wait
    while True:
        facts = read_facts(options.root, settings, qos=to_verify, gpu_health=to_verify)
        if time.monotonic() >= deadline or not links_are_training(facts, settings):
            return facts, settings
        time.sleep(POLL_SECONDS)


def read_facts(root: str, settings: Settings, *, qos: bool, gpu_health: bool) -> Facts:
    files, path = named_files(settings.nccl_settings), settings.nccl_conf_path
    return probe(root, nccl_conf=path, files=files, qos=qos and settings.roce_qos, gpu_health=gpu_health)


def read_settings(options: Namespace, *files: str) -> Settings:
    tree = Tree(options.root)
    variables: Data = {}
    settings = Settings()
    for path in filter(tree.exists, files):
        try:
            stored = from_document(tree.data(path) or b"", "It").get("variables")
            if not isinstance(stored, dict):
                raise InputError("It has no mapping of `variables`.")
            variables.update(stored)
            settings = normalise(variables)
        except InputError as error:
            raise InputError(f"{path} cannot be used. {error} The host_command role writes it anew.") from error
    return replace(settings, rdma_accept_rails=getattr(options, "accept_rails", False))
