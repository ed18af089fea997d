"""Planning OpenSM and its partitions, and the partition of a host's jobs."""

import pytest

from lab import hosts
from lab.actions import Controller
from lab.steps import as_host, commands, write_files
from plugins.module_utils._gpufabric import managed_files
from plugins.module_utils._gpufabric.common import InputError
from plugins.module_utils._gpufabric.settings.variables import normalise
from plugins.plugin_utils._controller.infiniband import partitions
from plugins.plugin_utils._controller.infiniband.survey import Inventory, subnet_of, survey, table_faults
from plugins.plugin_utils._controller.run import chain

RED = {"subnet_manager_partitions": [{"name": "red", "pkey": "0x10", "group": "red"}]}
NOBODY = {"guid": None, "priority": None}
THEIRS = {"guid": "0002:c904:0000:0001", "priority": 5}
GROUPS = {"subnet_managers": ["node", "standby"], "red": ["node", "worker"]}
WORKER = {"guids": {"ports": ["0002:c903:0000:0099"], "managing": []}, "recorded": {}}


@pytest.fixture
def node(host):
    hosts.rails(host, hosts.gpu_switches(host, 2))
    hosts.package(host, "infiniband-diags", "44")
    host.write("/run/systemd/system/exists", "")
    return host


def plan(tree, answer=NOBODY, name="node", others=None, **variables):
    answers = dict.fromkeys(("mlx5_0:1", "mlx5_1:1"), answer) if answer else {}
    host, inventory = as_host(tree, facts={"subnet_managers": answers}, **variables), Inventory(name, GROUPS)
    host.subnet = subnet_of(host.settings, inventory, {name: survey(host, inventory), **(others or {})})
    return chain.plan_steps(host, ["subnet_manager"])["subnet_manager"]


def hold(tree, device, *pkeys):
    for slot, pkey in enumerate(pkeys):
        tree.write(f"/sys/class/infiniband/{device}/ports/1/pkeys/{slot}", f"0x{pkey:04x}")


@pytest.mark.parametrize(("name", "priority"), [("node", 14), ("standby", 13)])
def test_the_groups_order_gives_the_priority_and_one_port_gets_a_manager(node, name, priority):
    planned = plan(node, name=name)
    assert f"sm_priority {priority}\nrouting_engine ftree,updn\n" in planned.files[managed_files.OPENSM_CONF.path]
    assert len([command for command in commands(planned) if "restart" in command]) == 1
    assert "ALL=full" in planned.files[managed_files.PARTITIONS.path]


@pytest.mark.parametrize(
    ("answer", "variables", "cause"),
    [
        (THEIRS, {}, "has a manager already"),
        ({**THEIRS, "priority": 15}, {"subnet_manager_take_over": True}, "does not beat"),
        ({**NOBODY, "was_managed": True}, {}, "may only be slow"),
        (None, {"subnet_manager_take_over": True}, "cannot ask"),
    ],
)
def test_no_manager_starts_beside_another_or_where_that_cannot_be_told(node, answer, variables, cause):
    planned = plan(node, answer, **variables)
    assert cause in planned.errors[0]
    assert planned.items == []


def test_an_xdr_port_is_refused_by_name(node):
    node.write("/sys/class/infiniband/mlx5_0/ports/1/rate", "800 Gb/sec (4X XDR)")
    assert "is an XDR port" in plan(node, None).errors[0]


def test_told_to_it_takes_over(node):
    assert plan(node, THEIRS, subnet_manager_take_over=True).errors == []


def test_a_port_that_manages_nvswitches_is_never_bound(node):
    node.nic("mlx5_9", node.socket(0), pci={"vpd": b"SMDL=SW_MNG"})
    with pytest.raises(InputError, match="left to nvlsm"):
        plan(node, subnet_manager_ports="mlx5_9")


def test_a_host_that_is_down_keeps_its_partition(node):
    assert "No run has reached standby, worker" in plan(node, **RED).notes[0]
    planned = plan(node, others={"worker": WORKER}, **RED)
    assert "0x0002c90300000099=full" in planned.files[managed_files.PARTITIONS.path]
    assert "ALL=limited" in planned.files[managed_files.PARTITIONS.path]
    write_files(node, planned)
    assert plan(node, **RED).files[managed_files.PARTITIONS.path] == planned.files[managed_files.PARTITIONS.path]


@pytest.mark.parametrize(
    "text",
    [
        "Default=0x7fff : ALL=full\nred=0x10 : 0x1=full;",
        "Default=0x7fff : ALL=full;\nred=0x10  0x1=full;",
        "Default=0x7fff : ALL=full;\nred=0x10 : 0x1=ful;",
        "Default=0x7fff : ALL=full;\nred=0x10 : 0x1=full",
    ],
)
def test_a_syntax_error_is_refused_by_its_line(text):
    with pytest.raises(InputError, match=r"Line 2 of partitions\.conf"):
        partitions.validate(text)


@pytest.mark.parametrize(
    "change", [{"pkey": "0x7fff"}, {"pkey": 0}, {"pkey": "ten"}, {"name": "a;b"}, {"name": "Default"}]
)
def test_a_partition_that_opensm_would_misread_is_refused(change):
    with pytest.raises(InputError, match="subnet_manager_partitions"):
        normalise({"subnet_manager_partitions": [{**RED["subnet_manager_partitions"][0], **change}]})


def test_an_open_fabric_is_seen_in_the_tables(node):
    hold(node, "mlx5_0", 0x8010, 0x7FFF)
    hold(node, "mlx5_1", 0xFFFF)
    host = as_host(node, **RED)
    faults = table_faults(host.facts, host.settings, Inventory("worker", GROUPS))
    assert list(faults) == ["mlx5_1:1 has the P_Keys 0xffff, not 0x8010"]


def test_nccl_gets_the_index_of_the_hosts_partition(node):
    for device in ("mlx5_0", "mlx5_1"):
        hold(node, device, 0x7FFF, 0, 0x8010)
    planned = Controller(node, group_names=["red"], **RED).run("rdma_plan")
    assert "NCCL_IB_PKEY=2\n" in planned["nccl_conf"]
    assert "NCCL_IB_PKEY" not in Controller(node, group_names=[], **RED).run("rdma_plan")["nccl_conf"]


def test_rails_that_hold_it_in_other_slots_or_not_at_all_are_named(node):
    hold(node, "mlx5_0", 0x8010, 0x7FFF)
    hold(node, "mlx5_1", 0x7FFF, 0x8010)
    assert "mlx5_0:1 at 0, mlx5_1:1 at 1" in hosts.plan(node, nccl_ib_partition="0x10").blockers[0].message
    hold(node, "mlx5_1", 0x7FFF, 0x0010)
    assert hosts.subjects(hosts.findings(node, nccl_ib_partition="0x10"), "subnet_mismatch") == ["mlx5_1:1"]
