"""What the collection's action plugins share: reading variables, and reading the host."""

from __future__ import annotations

import os
import re
import shlex
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, Callable, ClassVar

from ansible import context
from ansible.errors import AnsibleConnectionFailure, AnsibleError, AnsibleUndefinedVariable
from ansible.plugins.action import ActionBase

from ..module_utils._gpufabric import paths
from ..module_utils._gpufabric.common import Data, InputError
from ..module_utils._gpufabric.facts import Facts
from ..module_utils._gpufabric.probe.tree import Tree
from ..module_utils._gpufabric.settings.nccl_keys import named_files
from ..module_utils._gpufabric.settings.values import is_unset
from ..module_utils._gpufabric.settings.variables import DECLARED, DEFAULTS, SECRETS, Settings, mistyped, normalise
from . import _console
from ._controller.secret_texts import Secrets, credentials_in, texts_in
from ._controller.snapshot import load_snapshot
from ._inventory import inventory_defaults
from ._output import Output
from ._vault import is_encrypted, vaulted_texts

_POLL_SECONDS = 3


def plain(value: Any) -> Any:
    """Return ordinary Python data, without Ansible's wrappers for lazy, tagged and vaulted values."""
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, str) or is_encrypted(value):
        return "".join(str(value))
    if isinstance(value, Sequence):
        return [plain(item) for item in value]
    return value


class Action(ActionBase):
    """Subclasses give OPTIONS and `act`. Bad input and a lost connection end as a failed task."""

    OPTIONS: ClassVar[Data] = {}
    # Whether its result only ends in a report, so that secrets can be taken out of it. Otherwise it is not shown.
    RESULT_IS_OUTPUT = False
    _requires_connection = False

    def act(self, options: Data) -> Data:
        raise NotImplementedError

    def run(self, tmp: None = None, task_vars: Data | None = None) -> Data:
        super().run(tmp, task_vars)
        self.variables = task_vars or {}
        self._templated: Data = {}
        self.secrets = _console.secrets = self._find_secrets()
        __, options = self.validate_argument_spec(self.OPTIONS)
        try:
            result = {"changed": False, **self.act(plain(options))}
        except AnsibleConnectionFailure as error:
            # An unreachable host would skip every rescue, and so be missing from the report.
            result = {"failed": True, "host_unreachable": True, "msg": str(error), "again": self.command_to_repeat()}
        except (InputError, AnsibleError) as error:
            result = {"failed": True, "msg": str(error), "again": self.command_to_repeat()}
        finally:
            self._remove_remote_files()
        if self.RESULT_IS_OUTPUT or result.get("failed"):
            result = self.secrets.hidden_in(result)
        elif self.secrets.are_in(result):
            result.update(has_secrets=True, _ansible_no_log=True)
        if result.get("failed") and self._task.no_log:
            self.note(result["msg"])
        warnings = [*result.get("warnings", []), *(typo for typo in self.typos() if typo not in result.get("msg", ""))]
        return {**result, "warnings": warnings} if warnings else result

    def _remove_remote_files(self) -> None:
        """Delete the task's temporary directory on the host, or forget it if the host is gone.

        Otherwise Ansible would try again after the task, and replace its result with "unreachable".
        """
        try:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        except AnsibleConnectionFailure:
            self._connection._shell.tmpdir = None

    def mistyped(self, *, driver: bool = True) -> list[tuple[str, str]]:
        """Return each variable that is nearly one of the collection's, with that one."""
        own = normalise({"rdma_own_variables": self.variable("rdma_own_variables")}).rdma_own_variables
        names = [name for name in self.variables if driver or not name.startswith("nvidia_driver_")]
        return mistyped(set(names).difference(own))

    def typos(self, *, driver: bool = True) -> list[str]:
        """Return an error for each mistyped variable.

        Without `driver`, the variables of another driver role are not judged.
        """
        try:
            found = sorted(self.mistyped(driver=driver))
        except InputError as error:
            return [str(error)]
        return [
            f"{name} is not a variable of gpufabric.rdma. Did you mean {meant}? If it is a variable of your own, add"
            " it to rdma_own_variables."
            for name, meant in found
        ]

    def command_to_repeat(self) -> str:
        """Return the command that runs the same playbook on this host alone, without its other options."""
        inventories = [
            word for source in self.variables.get("ansible_inventory_sources", []) for word in ("-i", source)
        ]
        playbooks = context.CLIARGS.get("args") or ["PLAYBOOK"]
        return shlex.join(
            ["ansible-playbook", *inventories, *playbooks, "--limit", self.variables["inventory_hostname"]]
        )

    def given(self, overrides: Data | None = None, *, driver: bool = True) -> Data:
        """Return the host's values of the collection's variables.

        Without `driver`, those of other driver roles are left out.
        """
        names = [name for name in DEFAULTS if name in self.variables and (driver or not may_be_another_roles(name))]
        given = {name: self.variable(name) for name in names}
        for name in self._vaulted.intersection(given):
            _require_usable_unseen(name, given[name])
        # "Leave the driver alone" binds every role.
        if not driver and str(self.variable("nvidia_driver_source")).strip().lower() == "existing":
            given["nvidia_driver_source"] = "existing"
        given.update(overrides or {})
        return {**given, **inventory_defaults(given, self.variables)}

    def variable(self, name: str) -> Any:
        if name in self.variables and name not in self._templated:
            try:
                self._templated[name] = plain(self._templar.template(self.variables[name]))
            except AnsibleError as error:
                raise InputError(_why_unreadable(name, error)) from None
        return self._templated.get(name)

    def _find_secrets(self) -> Secrets:
        secrets = Secrets()
        self._vaulted: set[str] = set()
        for name in DEFAULTS.keys() & self.variables.keys():
            raw = self.variables[name]
            if not is_encrypted(raw) and raw == DEFAULTS[name]:
                continue
            try:
                value = self.variable(name)
            except InputError:
                continue  # it is reported when it is read
            typed = " ".join(texts_in(value))
            vaulted = [text for text in vaulted_texts(raw, self.variables, set()) if text.strip() in typed]
            if vaulted:
                self._vaulted.add(name)
            found = [*(vaulted if DECLARED[name].read.takes_free_text else ()), *credentials_in(value)]
            for text in [typed] if name == "rdma_mirror_password" else found:
                secrets.add(name, text)
        return secrets

    def output(self, *, also_in_check_mode: bool = False) -> Output:
        directory = normalise({"rdma_output_dir": self.variable("rdma_output_dir")}).rdma_output_dir
        return Output(
            Path(os.path.abspath(os.path.expanduser(directory))),
            self.variables["groups"]["all"],
            writes=also_in_check_mode or not self._task.check_mode,
            deletes=not self.variables.get("ansible_check_mode"),
        )

    def address_clashes(self) -> list[str]:
        """Return what the playbook's comparison of all hosts has found against this host's addresses."""
        clashes = self.variables.get("_rdma_peers", {}).get("clashes", {})
        return list(plain(clashes.get(self.variables["inventory_hostname"], [])))

    def tags(self) -> tuple[Sequence[str], Sequence[str]]:
        """Return those of --tags and of --skip-tags."""
        return self.variables.get("ansible_run_tags", ()), self.variables.get("ansible_skip_tags", ())

    def has_modprobe(self) -> bool:
        return bool(self._shared_loader_obj.module_loader.has_plugin("community.general.modprobe"))

    def is_controller(self, facts: Facts) -> bool:
        """Return whether Ansible runs on this host. It may also reach its own host over SSH, under any name."""
        same_boot = facts["boot"]["id"] == (Tree().value("/proc/sys/kernel/random/boot_id") or "unknown")
        return same_boot or self._connection.transport.endswith("local")

    def note(self, text: str) -> None:
        _console.note(self.variables["inventory_hostname"], text)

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
        """Return, by host, what an earlier task registered there. Nothing of it is templated."""
        own = {host: self.variables["hostvars"].raw_get(host) for host in hosts}
        return {host: plain(variables[variable]) for host, variables in own.items() if variable in variables}

    def probe(self, settings: Settings, nic_settings: bool = True, files: Sequence[str] = ()) -> Facts:
        """Read the host.

        NIC settings are slow to read, and are read only where variables name them.
        """
        root = settings.rdma_sysroot
        edits_runtimes = settings.container_toolkit_install or "docker" in settings.rdma_containers
        arguments = {
            "root": os.path.abspath(os.path.expanduser(root)) if self._connection.transport.endswith("local") else root,
            "kernel": settings.rdma_kernel,
            "nccl_conf_path": settings.nccl_conf_path,
            "packages": [
                settings.doca_ofed_package.partition("=")[0],
                *settings.ofed_extra_packages,
                *settings.nvidia_driver_extra_packages,
                *settings.amd_driver_extra_packages,
            ],
            "image": settings.rdma_image,
            "files": [*files, *named_files(settings.nccl_settings), *(paths.RUNTIME_CONFS if edits_runtimes else ())],
            "qos": nic_settings and settings.roce_qos,
            "firmware": list(settings.roce_firmware) if nic_settings else [],
            "vfs": settings.sriov_vfs,
            "links": nic_settings and settings.verify_links,
        }
        facts: Facts = self.call("rdma_facts", arguments)["ansible_facts"]["rdma"]
        return facts

    def call(self, module: str, arguments: Data, *, hidden: bool = False) -> Data:
        name = module if "." in module else f"gpufabric.rdma.{module}"
        # The host would log the arguments, and the connection would print the answer.
        shown = self._task.no_log, self._connection._play_context.no_log
        if hidden or self.secrets.variables:
            self._task.no_log = self._connection._play_context.no_log = True
        try:
            result: Data = plain(self._execute_module(name, arguments, task_vars=self.variables))
        finally:
            self._task.no_log, self._connection._play_context.no_log = shown
        if result.get("failed"):
            raise InputError(f"{result.get('msg')} {result.get('module_stderr') or ''}".strip())
        return result

    def upload(self, path: str) -> str:
        """Copy a file to the task's temporary directory on the host, and return its path there."""
        directory = self._connection._shell.tmpdir or self._make_tmp_path()
        copy: str = self._connection._shell.join_path(directory, "upload")
        self._transfer_file(path, copy)
        self._fixup_perms2((directory, copy))
        return copy

    @contextmanager
    def outside_check_mode(self) -> Iterator[None]:
        check_mode, self._task.check_mode = self._task.check_mode, False
        try:
            yield
        finally:
            self._task.check_mode = check_mode

    def read_host(self, given: Data, facts: Facts | None = None) -> tuple[Facts, Settings]:
        """Read the live host, a copy of it or a snapshot. A snapshot's variables fill in for those that are not set."""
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


def may_be_another_roles(name: str) -> bool:
    """Return whether another driver role may use a variable of this name.

    Only the driver's own steps read such a variable. The exceptions are names that other steps need.
    """
    exceptions = "extra_packages|imex_group|imex_nodes|mirror|repo_url|repo_suite|key_urls|key_fingerprints"
    return name.startswith("nvidia_driver_") and not re.fullmatch(f"nvidia_driver_({exceptions})", name)


def _why_unreadable(name: str, error: BaseException) -> str:
    """Return why a variable cannot be read, without its value.

    Ansible's own message quotes the value, which may be a password.
    """
    if re.search(r"(?i)undecryptable|to decrypt|decryption failed|no vault secret", str(error)):
        return (
            f"{name} cannot be decrypted. Give the vault's password, as with --ask-vault-pass or --vault-password-file."
        )
    is_undefined = isinstance(error, AnsibleUndefinedVariable) and name not in SECRETS
    undefined = re.search(r"'[\w.]+' is undefined", str(error)) if is_undefined else None
    cause = undefined[0] if undefined else "it is no valid Jinja, or names something undefined"
    return f"{name} cannot be templated: {cause}. Correct it, or mark plain text !unsafe."


def _require_usable_unseen(name: str, value: object) -> None:
    """Check a vaulted variable, without showing its value.

    The reader's own message would quote the value.
    """
    try:
        if not is_unset(value):
            DECLARED[name].read(value)
    except InputError:
        raise InputError(
            f"{name} must be {DECLARED[name].read.takes}. Its value is vaulted, so it is not shown."
        ) from None


def is_live(settings: Settings) -> bool:
    return settings.rdma_sysroot == "/" and not settings.rdma_snapshot


def public(settings: Settings) -> Data:
    """Return the normalised variables, for tasks to read."""
    return {name: plain(value) for name, value in asdict(settings).items() if name not in SECRETS}
