import json
import shlex
import sys

import pytest

from lab import cluster, hosts, playbook
from lab.fleet import Fleet
from lab.host_tree import ROCE
from lab.shell import captures, run, write

# No operator and no node run here, so this ends each job and gives its log.
STAND_IN = """\
#!/bin/sh
case "$*" in
*" logs "*) cat {log} ;;
*"create --filename"*) {kubectl} "$@" && {kubectl} patch --filename "$3" --subresource status --type merge \\
    --patch '{{"status": {{"conditions": [{{"type": "{end}", "status": "True"}}]}}}}' ;;
*) exec {kubectl} "$@" ;;
esac
"""
CHANNEL = "gpu01:4100:4177 [0] NCCL INFO Channel 00/0 : 0[0] -> 1[0] [send] via NET/IB/0/GDRDMA\n"


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    with cluster.api_server(tmp_path_factory.mktemp("cluster")) as command:
        run(*command, "apply", "--server-side", "--filename", captures() / "crds")
        run(*command, "wait", "--for=condition=Established", "crd", "--all")
        yield command


@pytest.fixture
def fleet(tmp_path):
    fleet = Fleet(tmp_path)
    for name in ("a", "b"):
        hosts.hgx(fleet.add(name), ROCE)
    return fleet


@pytest.mark.parametrize(
    "choices",
    [
        {},
        {"attachment": "ip-preserving-host-device", "openshift": True, "format": "nic-cluster-policy"},
        {"attachment": "macvlan", "pools": "numa", "ipam": {"type": "whereabouts", "range": "<subnet>"}},
        {"attachment": "sriov", "format": "nic-cluster-policy"},
    ],
    ids=lambda choices: choices.get("attachment", "default"),
)
def test_strict_validation_and_no_change_the_second_time(fleet, kubectl, choices):
    variables = {
        f"kubernetes_fabric_{key}": value for key, value in {**choices, "kubectl": kubectl, "apply": True}.items()
    }
    assert fleet.play("kubernetes", **variables).count("changed") == 2
    assert fleet.play("kubernetes", **variables).count("changed") == 0
    assert len(run(*kubectl, "get", "network-attachment-definitions", "--output=name").split()) == 8
    directory = fleet.output / "kubernetes"
    strict = [*kubectl, "create", "--dry-run=server", "--validate=strict"]
    assert "mpijob.kubeflow.org/nccl-test" in run(*strict, "--filename", directory / "jobs")
    assert "pod/one-numa-node" in run(*strict, "--filename", directory / "examples")
    # The CRD checks a template's fields, and only a real Pod is checked for their values.
    job = json.loads(run(*strict, "--output=json", "--filename", directory / "jobs"))
    for replica in job["spec"]["mpiReplicaSpecs"].values():
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "replica"}, "spec": replica["template"]["spec"]}
        assert "pod/replica" in run(*strict, "--filename=-", input=json.dumps(pod))


def test_nothing_is_applied_unasked(fleet):
    assert fleet.play("kubernetes", kubernetes_fabric_kubectl="/bin/false").count("changed") == 0


@pytest.mark.parametrize(
    ("end", "channel", "table", "cause"),
    [
        ("Succeeded", CHANNEL, "fast.txt", None),
        ("Succeeded", "", "fast.txt", "the fabric carried nothing"),
        ("Succeeded", CHANNEL, "slow-old-columns.txt", "is 4.75 GB/s, under 320"),
        ("Running", CHANNEL, "fast.txt", "did not end within"),
    ],
    ids=["fast", "off-the-fabric", "slow", "unfinished"],
)
def test_a_job_is_submitted_judged_and_deleted(fleet, kubectl, tmp_path, samples, end, channel, table, cause):
    log = tmp_path / "launcher.log"
    log.write_text(channel + (samples / "nccl-tests" / table).read_text())
    write(tmp_path / "kubectl", STAND_IN.format(kubectl=shlex.join(kubectl), log=log, end=end), 0o755)
    variables = {"kubectl": [str(tmp_path / "kubectl")], "run_job": True, "timeout": 1, "gdr_levels": "PIX,SYS"}
    done = fleet.play(
        "kubernetes", fails=bool(cause), **{f"kubernetes_fabric_{key}": value for key, value in variables.items()}
    )
    assert (cause or "Bus bandwidth: 388.25") in done.text
    assert (fleet.output / "kubernetes-logs/nccl-test-sys.log").read_text().strip() == log.read_text().strip()
    assert run(*kubectl, "get", "mpijobs", "--output=name") == ""


def test_a_busy_node_is_cordoned_and_put_back_once_it_verifies(containers, kubectl, tmp_path):
    (node,), inventory = containers("node")
    run(*kubectl, "create", "--filename=-", input='{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "gpu01"}}')
    node.shell("touch /dev/nvidia0 && systemd-run --unit job sh -c 'exec sleep infinity </dev/nvidia0'")
    env = {"KUBECONFIG": kubectl[1].partition("=")[2], "PATH": f"{playbook.environment()['PATH']}:{cluster.programs()}"}
    variables = json.loads(inventory.read_text())
    variables["all"] = {
        "hosts": {"localhost": {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}}
    }
    inventory.write_text(json.dumps(variables))
    drain = {
        "rdma_drain": "kubernetes",
        "rdma_drain_host": "localhost",
        "rdma_drain_node": "gpu01",
        "rdma_drain_timeout": 1,
    }
    cordoned = [*kubectl, "get", "node", "gpu01", "--output=jsonpath={.spec.unschedulable}"]
    playbook.play("site", inventory, cwd=tmp_path, env=env, **drain)
    assert run(*cordoned) == "true"
    node.shell("systemctl stop job")
    playbook.play("site", inventory, cwd=tmp_path, env=env, **drain)
    assert run(*cordoned) == ""
