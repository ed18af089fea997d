"""Whatever is wrong with a record on a host, no planner and no check crashes, and a stop names the file."""

import json
import typing
from dataclasses import replace

import pytest

from lab.steps import as_host, steps, write_files
from plugins.module_utils._gpufabric import paths
from plugins.module_utils._gpufabric.checks.verdict import verify
from plugins.module_utils._gpufabric.common import InputError
from plugins.module_utils._gpufabric.fabric import hardware_record
from plugins.module_utils._gpufabric.fabric import record as rail_record
from plugins.module_utils._gpufabric.probe import replaced
from plugins.module_utils._gpufabric.selftest import record as selftest_record
from plugins.module_utils._gpufabric.state import readings
from plugins.plugin_utils._controller.run import chain
from plugins.plugin_utils._controller.run.scheduler import scheduler
from released import cases

JUNK = [None, 580.178, "x", [], [None], {"x": 1}]
VARIABLES = {**cases.LAYOUTS["plain"], **cases.DHCP, "fabric_network_backend": "networkd"}
OTHER_RECORDS = {
    paths.DRAIN_RECORD: {"method": "slurm", "node": "gpu01"},
    paths.PACKAGE_RECORD: {"packages": {"doca": ["doca-ofed"]}},
    paths.PACKAGES_BEFORE: {"packages": ["bash"]},
    paths.KERNEL_UPGRADE: {"packages": ["linux-image-9"]},
    paths.OFED_EARLIER: {"variables": {"ofed_source": "nvidia"}},
    paths.DRIVER_EARLIER: {"variables": {"nvidia_driver_source": "nvidia"}},
    paths.DHCP_APPLIED: {"interfaces": ["bond0.111"], "sha256": "0"},
}
# By record, the steps that read it.
READERS = {
    paths.DRAIN_RECORD: [],
    paths.PACKAGE_RECORD: ["remove_stack"],
    paths.PACKAGES_BEFORE: ["remove_stack"],
    paths.KERNEL_UPGRADE: ["rdma_kernel_restore"],
    paths.OFED_EARLIER: ["ofed", "ofed_restore"],
    paths.DRIVER_EARLIER: ["nvidia_driver", "nvidia_driver_restore"],
    paths.DHCP_APPLIED: ["fabric_dhcp"],
    paths.OFED_RECORD: ["ofed", "ofed_restore", "peermem_build", "rdma_kernel", "remove_stack"],
    paths.DRIVER_RECORD: ["nvidia_driver", "nvidia_driver_restore", "peermem_build", "remove_stack"],
    paths.RAIL_RECORD: ["nccl"],
    paths.HARDWARE_RECORD: ["nccl"],
    paths.NETWORK_APPLIED: ["fabric_network", "remove_rails"],
}


def damaged(value):
    """Yield the value with one of its parts replaced, in every way. Of a list, only the first entry is tried."""
    yield from JUNK
    if isinstance(value, dict):
        for key, item in value.items():
            yield from ({**value, key: other} for other in damaged(item))
            yield {name: other for name, other in value.items() if name != key}
    elif isinstance(value, list) and value:
        yield from ([other, *value[1:]] for other in damaged(value[0]))


def errors_of(host, path):
    errors = [error for name in READERS[path] for error in chain.plan_steps(host, [name])[name].errors]
    errors += [str(item) for item in verify(host.facts, host.settings)["findings"]]
    try:
        scheduler(host)
    except InputError as error:
        errors.append(str(error))
    return set(errors)


@pytest.mark.parametrize("path", READERS)
def test_a_damaged_record_is_named(host, path):
    cases.installed(host)
    cases.service(host, "systemd-networkd")
    for planned in steps(host, **cases.OURS, **VARIABLES).values():
        write_files(host, planned)
    host.write(paths.NETWORK_APPLIED, host.path(paths.NETWORK_RECORD).read_bytes())
    for other, record in OTHER_RECORDS.items():
        host.write(other, json.dumps({"schema": 1, **record}))
    nothing = {"removed": [], "dependents": [], "kept": [], "edited": [], "error": None}
    whole = replace(as_host(host, **VARIABLES), resolve_removal=lambda _: nothing)
    usual, named = errors_of(whole, path), 0
    for record in damaged(json.loads(host.path(path).read_text())):
        file = {**whole.facts["files"][path], "text": json.dumps(record)}
        facts = {**whole.facts, "files": {**whole.facts["files"], path: file}}
        named += any(path in error for error in errors_of(replace(whole, facts=facts), path) - usual)
    assert named >= len(JUNK)


def annotations_in(kind):
    """Yield the annotations of a TypedDict as they were written, and those of the TypedDicts that it holds."""
    if typing.is_typeddict(kind):
        yield from (each.__forward_arg__ for each in kind.__annotations__.values())
    for part in typing.get_type_hints(kind).values() if typing.is_typeddict(kind) else typing.get_args(kind):
        yield from annotations_in(part)


@pytest.mark.parametrize(
    "kind", [hardware_record._Stored, rail_record._Stored, replaced._Stored, readings._Stored, selftest_record.Record]
)
def test_python_3_9_can_evaluate_the_types_of_the_records_that_hosts_read(kind):
    assert [each for each in annotations_in(kind) if "|" in each] == []
