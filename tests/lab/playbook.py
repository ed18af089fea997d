"""Running ansible-playbook as an operator would, and reading what it printed."""

import json
import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .shell import CHECKOUT, LAB


@dataclass
class Run:
    status: int
    output: str

    def count(self, what, host=""):
        """From the recap: changed, failed, ok and so on."""
        lines = re.findall(rf"^{host or '[^ ]+'} +: ok=.*", self.output, re.MULTILINE)
        assert lines, self.output
        return sum(int(re.search(rf"{what}=(\d+)", line)[1]) for line in lines)

    def starts(self, *, task):
        """Return how often a task was started. tests/unit/test_tasks.py checks that a task has that name."""
        return self.output.count(f"{task}]")

    def text_after(self, *, task):
        return self.text.rpartition(f"{task}]")[2]

    @property
    def module_runs(self):
        """Only a run with -vvv shows them."""
        return self.output.count("Using module file")

    @property
    def text(self):
        """With the wrapping of lines undone."""
        return " ".join(self.output.split())


def environment(**variables):
    """Free of the caller's Ansible settings, with the checkout's collection on the path."""
    programs = [os.environ.get("GPUFABRIC_ANSIBLE_BIN"), str(Path(sys.executable).parent), os.environ["PATH"]]
    return {
        **{name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")},
        "PATH": os.pathsep.join(filter(None, programs)),
        "ANSIBLE_COLLECTIONS_PATH": str(CHECKOUT / ".build"),
        "ANSIBLE_CONNECTION_PLUGINS": str(LAB / "connections"),
        "ANSIBLE_PIPELINING": "true",
        "ANSIBLE_DISPLAY_SKIPPED_HOSTS": "false",
        "ANSIBLE_NOCOLOR": "true",
        **variables,
    }


def command(*argv, cwd, env=None, fails=False):
    done = subprocess.run(
        [str(word) for word in argv],
        cwd=cwd,
        env=environment(**(env or {})),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    assert fails is None or bool(done.returncode) == fails, done.stdout
    assert "DEPRECATION WARNING" not in done.stdout, done.stdout
    return Run(done.returncode, done.stdout)


def play(playbook, inventory, *options, cwd, env=None, fails=False, **variables):
    """`playbook` is one of the collection's by its short name, or a path. Output lands in `cwd`/rdma-output."""
    return command(*_argv(playbook, inventory, options, variables), cwd=cwd, env=env, fails=fails)


@contextmanager
def running(playbook, inventory, *options, cwd, **variables):
    """Run a playbook in the background, and at the end kill it with its workers."""
    with Path(cwd, "background.log").open("w") as log:
        argv = list(map(str, _argv(playbook, inventory, options, variables)))
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        with subprocess.Popen(argv, cwd=cwd, env=environment(), start_new_session=True, **streams) as process:
            try:
                yield process
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)


def _argv(playbook, inventory, options, variables):
    name = playbook if isinstance(playbook, Path) else f"gpufabric.rdma.{playbook}"
    return ["ansible-playbook", "-i", inventory, name, "-e", json.dumps(variables), *options]


def report(cwd, host):
    return json.loads(Path(cwd, "rdma-output", host, "report.json").read_text())


def finding_ids(cwd, host, *severities):
    return {item["id"] for item in report(cwd, host)["findings"] if item["severity"] in severities or not severities}


def interrupting(before=None):
    """The environment in which a run is killed. See callbacks/interrupt.py."""
    return {"ANSIBLE_CALLBACK_PLUGINS": str(LAB / "callbacks"), **({"LAB_STOP_BEFORE": before} if before else {})}
