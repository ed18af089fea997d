"""See modules/rdma_step.py."""

from __future__ import annotations

import base64
import contextlib
import json
import tempfile
from dataclasses import asdict, fields, replace
from typing import Callable, ClassVar

import yaml
from ansible import constants
from ansible.utils.display import Display

from ..module_utils._gpufabric.checks.verdict import links_are_training
from ..module_utils._gpufabric.common import Data, InputError, printable
from ..module_utils._gpufabric.fabric.plan import make_plan
from ..module_utils._gpufabric.probe.tree import Tree
from ..module_utils._gpufabric.settings import normalise
from ..module_utils._gpufabric.stack import chain, kubelet, network, progress
from ..module_utils._gpufabric.stack.progress import Progress
from ..module_utils._gpufabric.stack.scheduler import scheduler
from ..module_utils._gpufabric.stack.step import Host
from ..plugin_utils._action import Action, is_live, public, wait_while

# Verification takes the facts of the last step.
_WITH_NIC_SETTINGS = ("roce", "traffic_class", "nccl", "host_command_on_request")
_SETTLE_SECONDS = 30


class ActionModule(Action):
    OPTIONS: ClassVar[Data] = {
        "step": {"required": True, "choices": ["preflight", *chain.PLANNERS, "reboot", "refresh"]},
        "previous": {"type": "dict", "default": {}},
        "reuse_facts": {"type": "bool", "default": False},
        "after": {"choices": ["work", "reboot"]},
        "failure": {"type": "dict"},
    }

    def act(self, options: Data) -> Data:
        step, previous = options["step"], options["previous"]
        if options["after"] == "work" and self._task.check_mode:
            return {**previous, "work": []}
        self.settings = normalise(self.given(driver=step in ("preflight", "nvidia_driver")))
        if not is_live(self.settings):
            raise InputError("rdma_sysroot and rdma_snapshot are for plan and verify. Unset them to change a host.")
        self.answers: Data = previous.get("answers", {})
        before = Progress(**{item.name: previous[item.name] for item in fields(Progress) if item.name in previous})
        self.step = step
        needs_more = step == "kubelet_topology" or (
            step == "roce" and (self.settings.roce_qos or self.settings.roce_firmware)
        )
        facts = (options["reuse_facts"] and not needs_more and previous.get("facts")) or self._read()
        if options["failure"]:
            raise InputError(progress.diagnose(facts, _message(options["failure"])))

        self.host = Host(facts, self.settings, self._lookup)
        now = self._next(step, before, options["after"])
        for program in (program for batch in now.work for program in batch.get("programs", [])):
            program["source"] = _scratch_file(base64.b64decode(program.pop("base64")))
        notes = [f"Deferred: {now.deferred}."] if now.deferred != before.deferred else [] if now.work else now.notes
        for line in "\n".join(notes).splitlines():
            Display().display(f"note: [{self.variables['inventory_hostname']}] {printable(line)}")
        return {
            **asdict(now),
            "facts": self.host.facts,
            "answers": self.answers,
            "scheduler": scheduler(self.host),
            "settings": public(self.settings),
        }

    def _next(self, step: str, before: Progress, after: str | None) -> Progress:
        if step == "refresh":
            return replace(
                before.fresh(),
                initramfs=chain.initramfs_command(self.host),
                links_reset=before.links_reset or after == "reboot",
            )
        if before.deferred:
            return before.fresh()
        if step == "preflight":
            progress.preflight(self.host)
            return before.fresh()
        if step == "reboot":
            return progress.before_reboot(self.host, before, self._can_reboot())
        if after == "work" and before.work[0]["kind"] == "drain":
            self._wait(lambda facts: chain.jobs(replace(self.host, facts=facts)), self.settings.rdma_drain_timeout)
        if step == "fabric_network" and after == "work" and before.work[0]["kind"] == "commands":
            self._wait(network.is_settling, _SETTLE_SECONDS)
            before = replace(before, links_reset=True)
        if step == "nccl" and not after and not self._task.check_mode and self.host.runs_target_kernel:
            self._wait(lambda facts: self._links_may_come(facts, before.links_reset), self.settings.rdma_link_timeout)
        return progress.advance(
            self.host,
            step,
            before,
            worked=after == "work",
            check_mode=self._task.check_mode,
            can_reboot=self._can_reboot(),
        )

    def _wait(self, unsettled: Callable[[Data], object], seconds: int) -> None:
        self.host.facts = wait_while(unsettled, self.host.facts, self._read, seconds)

    def _read(self) -> Data:
        files = kubelet.files_to_read(self.settings) if self.step == "kubelet_topology" else []
        facts = self.probe(self.settings, self.step in _WITH_NIC_SETTINGS, files)
        # The planners have only the standard library.
        for file in (facts["files"][path] for path in files[:1] if path in facts["files"]):
            with contextlib.suppress(yaml.YAMLError):
                file["document"] = yaml.safe_load(file["text"] or "")
        return facts

    def _links_may_come(self, facts: Data, reset: bool) -> bool:
        # One dead cable must not slow every run down.
        return (reset or make_plan(facts, self.settings).conf is None) and links_are_training(facts, self.settings)

    def _can_reboot(self) -> bool:
        # The controller can also be reached over SSH, under any name.
        same_boot = self.host.facts["boot"]["id"] == (Tree().value("/proc/sys/kernel/random/boot_id") or "unknown")
        return self.settings.rdma_reboot and not same_boot and not self._connection.transport.endswith("local")

    def _lookup(self, question: Data) -> Data:
        key = json.dumps(question, sort_keys=True)
        if key not in self.answers and "fetch" in question:
            self.answers[key] = {"content": self._fetch(question["fetch"])}
        if key not in self.answers:
            arguments = {name: value for name, value in question.items() if name != "login"}
            if question.get("login") and self.settings.rdma_mirror_username:
                login = f"{self.settings.rdma_mirror_username}:{self.settings.rdma_mirror_password}"
                arguments["authorization"] = base64.b64encode(login.encode()).decode()
            result = self.call("rdma_package_info", {**arguments, "timeout": self.settings.rdma_package_timeout})
            self.answers[key] = {name: result.get(name) for name in ("versions", "keys", "error")}
        answer: Data = self.answers[key]
        return answer

    def _fetch(self, url: str) -> str:
        request = {
            "url": url,
            "return_content": True,
            "use_proxy": False,
            "use_netrc": False,
            "follow_redirects": "none",
        }
        # The uri module skips itself in check mode, though a GET changes nothing.
        check_mode, self._task.check_mode = self._task.check_mode, False
        try:
            return str(self.call("ansible.builtin.uri", request)["content"])
        except InputError as error:
            raise InputError(f"The host cannot fetch {url}: {error}. Correct fabric_network_url.") from error
        finally:
            self._task.check_mode = check_mode


def _scratch_file(content: bytes) -> str:
    """Ansible deletes it when the run ends."""
    with tempfile.NamedTemporaryFile(dir=constants.DEFAULT_LOCAL_TMP, delete=False) as file:
        file.write(content)
    return file.name


def _message(result: Data) -> str:
    failed = next(
        (item for item in result.get("results") or [] if isinstance(item, dict) and item.get("failed")), result
    )
    details = [str(failed.get(key) or "").strip()[-1500:] for key in ("msg", "failures", "stderr")]
    return "\n".join([details[0], *(detail for detail in details[1:] if detail not in details[0])])
