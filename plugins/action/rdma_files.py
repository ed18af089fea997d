"""See modules/rdma_files.py."""

from __future__ import annotations

import base64
from pathlib import Path
from typing import ClassVar

from ..module_utils._gpufabric.common import Data, listed
from ..module_utils._gpufabric.managed_files import GROUPS
from ..module_utils._gpufabric.settings.variables import normalise
from ..plugin_utils._action import Action, plain
from ..plugin_utils._controller.work import templates
from ..plugin_utils._controller.work.for_tasks import FileWork

_PASSED_ON = ("path", "mode", "follow", "back_up", "back_up_beside", "validate", "reload_systemd")
_DONE = {
    "written": "Wrote {}.",
    "deleted": "Deleted {}.",
    "reloaded_for": "Reloaded systemd.",
    "backups": "Any edit of yours is kept in {}.",
}
_PREVIEW = {"written": "Would write {}.", "deleted": "Would delete {}.", "reloaded_for": "Would reload systemd."}


class ActionModule(Action):
    OPTIONS: ClassVar[Data] = {
        "write": {"type": "list", "elements": "str", "choices": list(GROUPS)},
        "delete": {"type": "list", "elements": "str", "choices": list(GROUPS)},
        "records": {"type": "dict"},
        "back_up": {"type": "list", "elements": "str"},
    }
    RESULT_IS_OUTPUT = True

    def act(self, options: Data) -> Data:
        work = self._selected(options)
        changes = [{"path": path, "state": "unchanged", "back_up": True} for path in options["back_up"] or []]
        changes += map(self._change, work)
        if not changes:
            return {"skipped": True, "skip_reason": "No file has to change."}
        arguments = {"changes": changes, "secrets": self.secrets.long_enough_to_find()}
        done = self.call("rdma_files", arguments, hidden=True)
        self.note(_summary(done, _PREVIEW if self._task.check_mode else _DONE))
        result = {key: done[key] for key in ("changed", "written", "deleted", "backups")}
        if self._task.diff:
            by_path = {file["path"]: file for file in work}
            result["diff"] = [_diff(by_path[path], done["before"].get(path)) for path in done["written"]]
            result["diff"] += [{"prepared": f"{path} is deleted."} for path in done["deleted"]]
        return result

    def _selected(self, options: Data) -> list[FileWork]:
        planned: list[FileWork] = plain(self.variables.get("_rdma_run", {}).get("files", []))
        if all(value is None for value in options.values()):
            return planned
        records: list[FileWork] = [
            {"path": path, "content": text, "mode": "0644", "hide_diff": True}
            for path, text in (options["records"] or {}).items()
            if text
        ]
        return records + [
            file for file in planned if file["group"] in (options["write" if _is_written(file) else "delete"] or [])
        ]

    def _change(self, file: FileWork) -> Data:
        change: Data = {key: value for key, value in file.items() if key in _PASSED_ON}
        if not _is_written(file):
            return {**change, "state": "absent"}
        shows_diff = self._task.diff and "content" in file and not file.get("hide_diff")
        return {**change, "content": base64.b64encode(self._content(file)).decode(), "read_before": shows_diff}

    def _content(self, file: FileWork) -> bytes:
        if "source" in file:
            return Path(file["source"]).read_bytes()
        if secret := file.get("secret"):
            login = templates.credentials(normalise({name: self.variable(name) for name in templates.PLACEHOLDERS}))
            return templates.render(Path(secret["template"]), secret["variables"], login).encode()
        return file["content"].encode()


def _is_written(file: FileWork) -> bool:
    return "content" in file or "source" in file


def _diff(file: FileWork, before: str | None) -> Data:
    path = file["path"]
    if before is None:
        return {"prepared": f"{path} is written. Its text is not shown."}
    return {"before_header": path, "before": before, "after_header": path, "after": file["content"]}


def _summary(done: Data, sentences: dict[str, str]) -> str:
    return " ".join(sentence.format(listed(done[key])) for key, sentence in sentences.items() if done[key])
