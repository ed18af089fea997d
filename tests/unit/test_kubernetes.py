import json
import re

import pytest
import yaml

from lab import hosts
from lab.host_tree import IB, ROCE, HostTree
from plugins.module_utils._gpufabric import managed_files, paths
from plugins.module_utils._gpufabric.common import InputError
from plugins.module_utils._gpufabric.probe.host import probe
from plugins.module_utils._gpufabric.settings.variables import normalise
from plugins.plugin_utils._controller.kubernetes import kubelet_config, shape
from plugins.plugin_utils._controller.kubernetes.manifests import manifests
from plugins.plugin_utils._controller.kubernetes.networks import Networks
from plugins.plugin_utils._controller.kubernetes.review import review
from plugins.plugin_utils._controller.kubernetes.verdict import judge_job
from plugins.plugin_utils._controller.planners import kubelet_topology as kubelet
from plugins.plugin_utils._controller.run import chain
from plugins.plugin_utils._controller.work.host import Host

CONFIG = """\
kind: KubeletConfiguration
# Ours.
cpuManagerPolicyOptions:
  strict-cpu-reservation: "true"
reservedMemory:
- numaNode: 1
systemReserved: {memory: 1Gi}
maxPods: 64
"""


def describe(tree, variables, layer=ROCE, names=None, gpus=8):
    odd = {n: {"netdev": f"fabric{n}"} for n in range(gpus)}
    hosts.rails(tree, hosts.gpu_switches(tree, gpus), layer, names, odd)
    return shape.describe(probe(str(tree.root)), normalise(variables))


def render(tree, layer=ROCE, **variables):
    networks = Networks(shape.common_shape({"node": describe(tree, variables, layer)}), normalise(variables))
    review(networks)
    return manifests(networks)


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, {"type": "host-device", "device": "fabric1"}),
        ({"fabric_network_layout": "vrf"}, {"type": "ip-preserving-host-device", "device": "fabric1"}),
        (
            {"kubernetes_fabric_attachment": "macvlan", "kubernetes_fabric_ipam": {"range": "<subnet>"}},
            {"type": "macvlan", "master": "fabric1", "mtu": 9000, "ipam": {"range": "192.0.2.16/28"}},
        ),
        ({"kubernetes_fabric_attachment": "sriov"}, {"type": "sriov"}),
    ],
)
def test_each_kind_of_attachment(host, variables, expected):
    files = render(host, **variables)
    second = files["attachments.yaml"][1]
    assert second["metadata"]["name"] == "roce-net-fabric1"
    assert expected.items() <= json.loads(second["spec"]["config"]).items()
    assert ("cni-installer.yaml" in files) == ("preserving" in expected["type"])
    assert ("annotations" in second["metadata"]) == (expected["type"] == "sriov")


def test_infiniband_needs_only_pools(host):
    files = render(host, IB, kubernetes_fabric_pools="numa")
    pools = json.loads(files["device-plugin.yaml"][0]["data"]["config.json"])["configList"]
    assert "attachments.yaml" not in files
    assert pools[1]["resourceName"] == "numa1"
    assert pools[1]["selectors"]["ifNames"] == [f"fabric{n}" for n in range(4, 8)]


def test_a_pods_nccl_conf_pins_nothing_of_the_hosts(host):
    files = render(host, nccl_ib_gid_index="pin", roce_qos=True, nccl_settings={"NCCL_SOCKET_IFNAME": "bond0"})
    assert files["nccl-conf.yaml"][0]["data"]["nccl.conf"].splitlines()[1:] == [
        "NCCL_IB_TC=106",
        "NCCL_SOCKET_IFNAME=eth0",
    ]


def files_in_pods(rendered):
    """By path, what the example pod finds there."""
    (pod,) = (item for file in rendered.values() for item in file if item["kind"] == "Pod")
    data = rendered["nccl-conf.yaml"][0]["data"]
    mounts = pod["spec"]["containers"][0]["volumeMounts"]
    return {mount["mountPath"]: data[mount["subPath"]] for mount in mounts if "subPath" in mount}


def test_a_pod_on_amd_gpus_gets_rccl_conf(host):
    hosts.rails(host, hosts.gpu_switches(host, 2, vendor="1002", device="74a1", pci_class="120000"), ROCE)
    host.write("/opt/rocm/.info/version", "6.2.2-116")
    files = files_in_pods(manifests(Networks(shape.describe(probe(str(host.root)), normalise({})), normalise({}))))
    assert files["/etc/rccl.conf"] == "NCCL_IB_HCA==mlx5_0:1,mlx5_1:1\nNCCL_SOCKET_IFNAME=eth0\n"


def test_a_pod_gets_the_topology_file_that_its_nccl_conf_names(host):
    host.write(paths.NCCL_CONF, "NCCL_TOPO_FILE=/opt/provider/topo.xml")
    host.write("/opt/provider/topo.xml", "<system/>")
    assert files_in_pods(render(host))["/opt/provider/topo.xml"] == "<system/>\n"
    host.path("/opt/provider/topo.xml").unlink()
    with pytest.raises(InputError, match="pods cannot be given it"):
        shape.describe(probe(str(host.root)), normalise({}))


def test_the_example_pod_fits_one_numa_node(host):
    (pod,) = render(host)["examples/one-numa-node.yaml"]
    rails = {f"rdma/fabric{n}": "1" for n in range(4)}
    assert pod["spec"]["containers"][0]["resources"] == {
        "limits": {"cpu": "16", "memory": "64Gi", "nvidia.com/gpu": "4", **rails}
    }
    assert pod["metadata"]["annotations"]["k8s.v1.cni.cncf.io/networks"].endswith(",roce-net-fabric3@fabric3")


def test_each_job_of_a_sweep_meets_the_mpi_operators_own_rules(host):
    files = render(
        host, kubernetes_fabric_gdr_levels="pix, phb, sys", kubernetes_fabric_workers=4, kubernetes_fabric_dmabuf="no"
    )
    for level in ("PIX", "PHB", "SYS"):
        (job,) = files[f"jobs/nccl-test-{level.lower()}.yaml"]
        launcher, worker = job["spec"]["mpiReplicaSpecs"].values()
        assert launcher["replicas"] == 1
        assert worker["replicas"] == 4
        assert job["spec"]["slotsPerWorker"] == 8
        assert {launcher["restartPolicy"], worker["restartPolicy"]} <= {"Never", "OnFailure"}
        assert re.fullmatch(r"[a-z][a-z0-9-]{0,62}", f"{job['metadata']['name']}-worker-3")
        assert "command" not in worker["template"]["spec"]["containers"][0]  # or the operator starts no sshd
        (rule,) = worker["template"]["spec"]["affinity"]["podAntiAffinity"].values()
        assert rule[0]["labelSelector"]["matchLabels"] == worker["template"]["metadata"]["labels"]
        command = " ".join(launcher["template"]["spec"]["containers"][0]["command"])
        for part in (
            "-np 32",
            f"-x NCCL_NET_GDR_LEVEL={level}",
            "-x NCCL_DMABUF_ENABLE=0",
            "orte_abort_timeout 60",
            "-e 16G",
        ):
            assert part in command


def test_other_device_names_are_one_shape_and_other_rails_are_not(tmp_path):
    usual = describe(HostTree(tmp_path / "a"), {})
    renamed = describe(HostTree(tmp_path / "b"), {}, names=hosts.HGX_RAILS)
    networks = Networks(shape.common_shape({"a": usual, "b": renamed}), normalise({}))
    assert "NCCL_IB_HCA" not in networks.nccl_conf()["data"]["nccl.conf"]
    with pytest.raises(InputError, match=r"- small: 4 GPUs; RoCE fabric0"):
        shape.common_shape({"a": usual, "small": describe(HostTree(tmp_path / "c"), {}, gpus=4)})


def kubelet_step(tree, text=CONFIG, **variables):
    settings = normalise(variables)
    tree.write(settings.kubelet_topology_config, text.encode())
    facts = probe(str(tree.root), files=kubelet.files_to_read(settings))
    return chain.plan_steps(Host(facts, settings), ["kubelet_topology"])["kubelet_topology"]


@pytest.mark.parametrize("text", [CONFIG, json.dumps(yaml.safe_load(CONFIG))], ids=["yaml", "json"])
def test_the_kubelet_keeps_its_other_settings(host, text):
    (change,) = kubelet_step(host, text, kubelet_topology_memory_manager=True).items
    assert yaml.safe_load(change.content) == {
        **yaml.safe_load(CONFIG),
        "cpuManagerPolicy": "static",
        "cpuManagerPolicyOptions": {"strict-cpu-reservation": "true", "full-pcpus-only": "true"},
        "reservedSystemCPUs": "0,1,8,9",
        "topologyManagerPolicy": "best-effort",
        "topologyManagerScope": "pod",
        "memoryManagerPolicy": "Static",
        "reservedMemory": [{"numaNode": 0, "limits": {"memory": str(1124 * 2**20)}}],
    }
    assert ("# Ours." in change.content) == ("# Ours." in text)
    assert kubelet_step(host, change.content, kubelet_topology_memory_manager=True).items == []
    host.write("/var/lib/kubelet/cpu_manager_state", '{"policyName":"none"}')
    assert kubelet_step(host, change.content).disruptive


def test_single_numa_node_is_refused_for_pods_that_cannot_fit(host):
    hosts.hgx(host)
    strict = {"kubelet_topology_policy": "single-numa-node"}
    assert "at most 4 GPUs" in kubelet_step(host, **strict, kubelet_topology_gpus_per_pod=8).errors[0]
    assert "more than 4 GPUs" in kubelet_step(host, **strict).notes[0]
    assert kubelet_step(host, **strict, kubelet_topology_gpus_per_pod=4).errors == []


def test_the_labels(host):
    hosts.hgx(host)
    hosts.working_stack(host)
    labels = [
        line.partition("gpufabric-")[2]
        for line in kubelet_step(host).files[managed_files.NODE_FEATURES.path].splitlines()[1:]
    ]
    assert labels == ["nic=ConnectX-7", "rails=8", "link-layer=infiniband", "gpudirect=peermem"]


def test_many_numa_nodes_raise_the_kubelets_limit_only_on_request():
    nodes = {str(n): {"cores": [[n]] if n < 4 else []} for n in range(34)}
    with pytest.raises(InputError, match="34 NUMA nodes"):
        kubelet_config.wanted_keys({}, nodes, normalise({}))
    keys = kubelet_config.wanted_keys({}, nodes, normalise({"kubelet_topology_max_numa_nodes": 34}))
    assert keys["topologyManagerPolicyOptions"] == {"max-allowable-numa-nodes": "34"}


def networks_of(tree, **variables):
    settings = normalise(variables)
    return Networks(shape.describe(probe(str(tree.root)), settings), settings)


def selectors(networks):
    config = json.loads(networks.device_plugin()["data"]["config.json"])
    return config["configList" if networks.plugin == "shared" else "resourceList"][0]["selectors"]


def test_a_bond_stays_on_the_host_and_its_pool_names_its_members(host):
    (switch,) = hosts.gpu_switches(host, 1)
    first = host.nic("mlx5_bond_0", switch, ROCE, netdev="eth0", gids=[("192.0.2.2", 2, "bond0")])
    host.netdev("eth1", host.card(switch, "15b3", "1021", "020000", beside=first))
    host.netdev("bond0", kind="bond", on=["eth0", "eth1"], address="192.0.2.2/24")
    assert networks_of(host).attachment == "macvlan"
    assert selectors(networks_of(host)) == {"ifNames": ["eth0", "eth1"]}
    with pytest.raises(InputError, match="does not move a bond"):
        review(networks_of(host, kubernetes_fabric_attachment="host-device"))


def test_the_sriov_plugin_finds_a_whole_function_by_its_address_while_it_has_no_vfs(host):
    (rail,) = hosts.rails(host, hosts.gpu_switches(host, 1), ROCE)
    whole = {"kubernetes_fabric_device_plugin": "sriov", "kubernetes_fabric_attachment": "host-device"}
    assert selectors(networks_of(host, **whole)) == {"pciAddresses": [rail.address], "isRdma": True}
    virtual = host.card(rail.bus, "15b3", "101e", "020000", beside=rail)
    host.link(f"{virtual.directory}/physfn", rail.directory)
    with pytest.raises(InputError, match="The rails have VFs"):
        review(networks_of(host, **whole))


def test_the_shared_plugin_needs_umad_and_shared_namespaces(host):
    hosts.rails(host, hosts.gpu_switches(host, 1))
    assert "ib_umad" in review(networks_of(host))[0]
    hosts.load(host, "ib_umad")
    assert review(networks_of(host)) == []
    host.write("/sys/module/ib_core/parameters/netns_mode", "N")
    assert "netns_mode=1" in review(networks_of(host))[0]


def test_a_job_that_is_asked_to_go_without_gpudirect_is_not_failed_for_it(host, samples):
    hosts.rails(host, hosts.gpu_switches(host, 1))
    networks = networks_of(host, kubernetes_fabric_gdr_levels="LOC,PXB")
    channel = "gpu01:1:1 [0] NCCL INFO Channel 00/0 : 0[0] -> 1[0] [send] via NET/IB/0\n"
    log = channel + (samples / "nccl-tests/fast.txt").read_text().replace("388.25", "10.25")

    def errors(job):
        return {item.id for item in judge_job(job, log, networks)[1] if item.severity == "error"}

    assert errors("nccl-test-loc") == set()
    assert errors("nccl-test-pxb") == {"gpudirect_unused", "nccl_test_failed"}


def test_a_worker_may_run_sshd_under_cri_o(host):
    (job,) = render(host)["jobs/nccl-test.yaml"]
    (worker,) = job["spec"]["mpiReplicaSpecs"]["Worker"]["template"]["spec"]["containers"]
    assert {"SYS_CHROOT", "AUDIT_WRITE"} <= set(worker["securityContext"]["capabilities"]["add"])
