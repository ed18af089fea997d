"""One run at a time changes a host."""

import json
import subprocess
import time

import pytest

from lab import hosts
from lab.actions import Controller
from lab.steps import step, write_files
from plugins.module_utils._gpufabric import paths

REFUSAL = "Another run is changing this host"


@pytest.fixture
def first(host):
    """A run that has begun to change the host."""
    hosts.hgx(host)
    run = Controller(host)
    assert run.step("host_tuning")["pending"]
    return run


@pytest.fixture
def second(host):
    return Controller(host, inventory_hostname="the-same-node")


def edit_lock(host, **fields):
    host.write(paths.RUN_LOCK, json.dumps({**json.loads(host.path(paths.RUN_LOCK).read_text()), **fields}))


@pytest.mark.parametrize("name", ["site", "remove", "nccl"])
def test_a_second_run_is_refused_and_told_how_to_free_the_host(first, second, name):
    message = (second.look("survey", of=name) if name in ("site", "remove") else second.step(name))["msg"]
    assert REFUSAL in message
    assert paths.RUN_LOCK in message


def test_the_run_that_holds_the_lock_goes_on_and_a_role_releases_it_at_its_end(first, second, host):
    write_files(host, step(host, "host_tuning"))
    assert "failed" not in first.look("recheck", finished=True)
    assert not host.path(paths.RUN_LOCK).exists()
    assert second.step("nccl")["pending"]


def test_a_failed_role_releases_it(first, host):
    assert first.look("fail", failure={"msg": "The disk is full."})["failed"]
    assert not host.path(paths.RUN_LOCK).exists()


def test_check_mode_neither_takes_it_nor_waits_for_it(first, second, host):
    assert "failed" not in second.step("nccl", check_mode=True)
    host.path(paths.RUN_LOCK).unlink()
    second.step("nccl", check_mode=True)
    assert not host.path(paths.RUN_LOCK).exists()


def test_a_lock_that_appears_after_the_host_was_read_is_respected(host, second):
    hosts.hgx(host)
    second.look("survey", of="preflight")
    Controller(host).step("host_tuning")
    assert REFUSAL in second.step("nccl", reuse_facts=True)["msg"]


def test_the_lock_of_a_killed_run_is_taken_over_on_its_own_controller_at_once(first, second, host):
    with subprocess.Popen(["true"]) as ended:
        ended.wait()
    edit_lock(host, pid=ended.pid)
    assert second.step("nccl")["pending"]


def test_from_another_controller_it_is_taken_over_only_once_it_has_expired(first, second, host):
    edit_lock(host, controller="elsewhere", pid=2**31 - 1)
    assert REFUSAL in second.step("nccl")["msg"]
    edit_lock(host, expires=int(time.time()) - 1)
    assert second.step("nccl")["pending"]


@pytest.mark.parametrize("text", ["", "\0\0\0", '{"schema": 1, "run": 4}'], ids=["empty", "zeros", "wrong types"])
def test_a_lock_that_a_power_cut_damaged_stops_nobody(first, second, host, text):
    host.write(paths.RUN_LOCK, text)
    assert second.step("nccl")["pending"]
