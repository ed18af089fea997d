"""What the collection's action plugins share: reading variables, and reading the host."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, Callable, ClassVar

from ansible.errors import AnsibleConnectionFailure, AnsibleError, AnsibleUndefinedVariable
from ansible.plugins.action import ActionBase

from ..module_utils._gpufabric.common import Data, InputError
from ..module_utils._gpufabric.facts import Facts
from ..module_utils._gpufabric.settings.nccl_keys import named_files
from ..module_utils._gpufabric.settings.values import is_unset
from ..module_utils._gpufabric.settings.variables import DEFAULTS, SECRETS, Settings, mistyped, normalise
from ._console import note
from ._controller.snapshot import load_snapshot
from ._output import Output

_POLL_SECONDS = 3


def plain(value: Any) -> Any:
    """Ordinary Python data, without Ansible's wrappers for lazy, tagged and vaulted values."""
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, str) or getattr(value, "__ENCRYPTED__", False) or type(value).__name__ == "EncryptedString":
        return "".join(str(value))
    if isinstance(value, Sequence):
        return [plain(item) for item in value]
    return value


class Action(ActionBase):
    """Subclasses give OPTIONS and `act`. Bad input and a lost connection end as a failed task."""

    OPTIONS: ClassVar[Data] = {}
    _requires_connection = False

    def act(self, options: Data) -> Data:
        raise NotImplementedError

    def run(self, tmp: None = None, task_vars: Data | None = None) -> Data:
        super().run(tmp, task_vars)
        self.variables = task_vars or {}
        _, options = self.validate_argument_spec(self.OPTIONS)
        try:
            result = {"changed": False, **self.act(plain(options))}
        except AnsibleConnectionFailure as error:
            # An unreachable host would skip every rescue, and so be missing from the report.
            result = {"failed": True, "host_unreachable": True, "msg": str(error)}
        except (InputError, AnsibleError) as error:
            result = {"failed": True, "msg": str(error)}
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        typos = [f"{name} is not a variable of gpufabric.rdma. Did you mean {meant}?" for name, meant in self.typos()]
        warnings = [*result.get("warnings", []), *typos]
        return {**result, "warnings": warnings} if warnings else result

    def typos(self) -> list[tuple[str, str]]:
        """Each variable that is nearly one of ours, with that one."""
        return mistyped(self.variables)

    def given(self, overrides: Data | None = None, *, driver: bool = True) -> Data:
        """The host's variables that we know. Other driver roles give some `nvidia_driver_` names another meaning."""
        names = [
            name for name in DEFAULTS if name in self.variables and (driver or not name.startswith("nvidia_driver_"))
        ]
        given = {name: self.variable(name) for name in names}
        # "Leave the driver alone" binds every role.
        if not driver and str(self.variable("nvidia_driver_source")).strip().lower() == "existing":
            given["nvidia_driver_source"] = "existing"
        if is_unset(given.get("nccl_ib_partition")) and (pkey := self._first_partition(given)):
            given["nccl_ib_partition"] = pkey
        return {**given, **(overrides or {})}

    def _first_partition(self, given: Data) -> int | None:
        """Only the controller knows the host's groups."""
        if is_unset(given.get("subnet_manager_partitions")) or not given["subnet_manager_partitions"]:
            return None
        declared = normalise({"subnet_manager_partitions": given["subnet_manager_partitions"]})
        groups = ["all", *self.variables.get("group_names", [])]
        return next((each["pkey"] for each in declared.subnet_manager_partitions if each["group"] in groups), None)

    def variable(self, name: str) -> Any:
        try:
            return plain(self._templar.template(self.variables[name])) if name in self.variables else None
        except AnsibleError as error:
            # Ansible's own message quotes the value, which may be a password.
            is_undefined = isinstance(error, AnsibleUndefinedVariable) and name not in SECRETS
            undefined = re.search(r"'[\w.]+' is undefined", str(error)) if is_undefined else None
            cause = undefined[0] if undefined else "it is no valid Jinja, or names something undefined"
            raise InputError(f"{name} cannot be templated: {cause}. Correct it, or mark plain text !unsafe.") from None

    def output(self, *, also_in_check_mode: bool = False) -> Output:
        directory = normalise({"rdma_output_dir": self.variable("rdma_output_dir")}).rdma_output_dir
        return Output(
            Path(os.path.abspath(os.path.expanduser(directory))),
            self.variables["groups"]["all"],
            writes=also_in_check_mode or not self._task.check_mode,
            deletes=not self.variables.get("ansible_check_mode"),
        )

    def note(self, text: str) -> None:
        note(self.variables["inventory_hostname"], text)

    def wait_while(
        self, what: str, unsettled: Callable[[Facts], object], facts: Facts, read: Callable[[], Facts], seconds: int
    ) -> Facts:
        deadline = time.monotonic() + seconds
        if seconds and unsettled(facts):
            self.note(f"Waiting up to {seconds} seconds for {what}.")
        while time.monotonic() < deadline and unsettled(facts):
            time.sleep(min(_POLL_SECONDS + seconds / 120, max(deadline - time.monotonic(), 0)))
            facts = read()
        return facts

    def registered(self, hosts: list[str], variable: str) -> Data:
        """By host, what an earlier task registered there. Nothing of it is templated."""
        own = {host: self.variables["hostvars"].raw_get(host) for host in hosts}
        return {host: plain(variables[variable]) for host, variables in own.items() if variable in variables}

    def probe(self, settings: Settings, nic_settings: bool = True, files: Sequence[str] = ()) -> Facts:
        """NIC settings are slow to read, and are read only where variables name them."""
        root = settings.rdma_sysroot
        arguments = {
            "root": os.path.abspath(os.path.expanduser(root)) if self._connection.transport.endswith("local") else root,
            "kernel": settings.rdma_kernel,
            "nccl_conf_path": settings.nccl_conf_path,
            "packages": [settings.doca_ofed_package.partition("=")[0], *settings.ofed_extra_packages],
            "image": settings.rdma_image,
            "files": [*files, *named_files(settings.nccl_settings)],
            "qos": nic_settings and settings.roce_qos,
            "firmware": list(settings.roce_firmware) if nic_settings else [],
        }
        facts: Facts = self.call("rdma_facts", arguments)["ansible_facts"]["rdma"]
        return facts

    def call(self, module: str, arguments: Data) -> Data:
        name = module if "." in module else f"gpufabric.rdma.{module}"
        result: Data = plain(self._execute_module(name, arguments, task_vars=self.variables))
        if result.get("failed"):
            raise InputError(f"{result.get('msg')} {result.get('module_stderr') or ''}".strip())
        return result

    @contextmanager
    def outside_check_mode(self) -> Iterator[None]:
        check_mode, self._task.check_mode = self._task.check_mode, False
        try:
            yield
        finally:
            self._task.check_mode = check_mode

    def read_host(self, given: Data, facts: Facts | None = None) -> tuple[Facts, Settings]:
        """From the live host, a copy of it or a snapshot, whose variables fill in for those that are not set."""
        settings = normalise(given)
        if not settings.rdma_snapshot:
            return facts or self.probe(settings), settings
        stored = load_snapshot(os.path.abspath(os.path.expanduser(settings.rdma_snapshot)))
        # A role's defaults are among the task's variables, but not among the host's or the play's.
        by_operator = {
            *self.variables["hostvars"].raw_get(self.variables["inventory_hostname"]),
            *self._play_variables(),
        }
        chosen = {
            name: value
            for name, value in given.items()
            if name in by_operator or not (is_unset(value) or value == DEFAULTS[name])
        }
        return stored["facts"], normalise({**stored["variables"], **chosen})

    def _play_variables(self) -> Data:
        own: Data = self._task.args.get("settings") or {}
        return {**self._task.get_play().vars, **own}


def is_live(settings: Settings) -> bool:
    return settings.rdma_sysroot == "/" and not settings.rdma_snapshot


def public(settings: Settings) -> Data:
    """The normalised variables, for tasks to read."""
    return {name: plain(value) for name, value in asdict(settings).items() if name not in SECRETS}
