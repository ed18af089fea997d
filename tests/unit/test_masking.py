"""A masked snapshot holds what a plan needs, and nothing that names the site."""

import pytest

from lab import hosts
from lab.host_tree import ROCE
from plugins.module_utils._gpufabric.checks.verdict import verify
from plugins.module_utils._gpufabric.documents import to_document
from plugins.module_utils._gpufabric.fabric.plan import make_plan
from plugins.module_utils._gpufabric.facts import Facts
from plugins.module_utils._gpufabric.probe.host import probe
from plugins.module_utils._gpufabric.settings.nccl_keys import named_files
from plugins.module_utils._gpufabric.settings.variables import FABRIC_VARIABLES, normalise
from plugins.module_utils._gpufabric.snapshot.masking import PLAIN_FACTS, PLAIN_VARIABLES, Mask
from plugins.module_utils._gpufabric.snapshot.take import take_snapshot
from plugins.plugin_utils._controller.snapshot import load_snapshot

# What each site adds to a healthy host: files, and variables.
SITES = {
    "plain": ({}, {}),
    "own keys": (
        {"/etc/nccl.conf": "# ask Canary\nNCCL_DEBUG_FILE=/home/canary/log # CANARY\nCANARY_TOKEN=canary-123"},
        {"nccl_settings": {"NCCL_RAS_ADDR": "login.canary.example:28028", "NCCL_IB_TC": 106}},
    ),
    "profile": ({"/etc/profile.d/canary.sh": 'export NCCL_IB_HCA="mlx5"\nexport NCCL_COMM_ID=ip10.77.1.2x:1'}, {}),
    "own file": ({"/opt/canary/topo.xml": "<system/>"}, {"nccl_settings": {"NCCL_TOPO_FILE": "/opt/canary/topo.xml"}}),
    "own path": ({}, {"nccl_conf_path": "/opt/canary/nccl.conf"}),
    "libraries": ({}, {"rdma_libraries": "ucx,nvshmem,mooncake", "rdma_containers": "podman,enroot"}),
    "waiver": ({}, {"verify_waivers": [{"id": "rate_low", "subject": "mlx5_3:1", "reason": "Canary's ticket"}]}),
    "exclusion": ({}, {"rdma_exclude": ["canary0", "mlx5_3"]}),
}


def masked(tmp_path, facts, settings):
    (tmp_path / "masked.json").write_text(to_document(Mask(b"key").snapshot(take_snapshot(facts, settings))))
    return (tmp_path / "masked.json").read_text(), load_snapshot(str(tmp_path / "masked.json"))


def outcome(facts, settings):
    planned = make_plan(facts, settings)
    found = sorted((item["id"], item["severity"]) for item in verify(facts, settings)["findings"])
    return planned.hca, planned.gids.each_index, found


@pytest.mark.parametrize("is_applied", [True, False])
@pytest.mark.parametrize("site", SITES)
def test_it_names_nothing_and_gives_the_same_plan_and_findings(host, tmp_path, site, is_applied):
    files, variables = SITES[site]
    host.files("/proc/sys/kernel", hostname="CANARY-17.canary.example")
    hosts.hgx(host, ROCE, odd={1: {"rate": 200}, 2: {"netdev": "canary2"}})
    hosts.working_stack(host)
    host.netdev("br-canary", kind="bridge", address="10.77.1.2/24")
    hosts.dkms_tree(host, "canaryfs", "1.0")
    for path, text in files.items():
        host.write(path, text)
    settings = normalise(variables)
    options = {"nccl_conf": settings.nccl_conf_path, "files": named_files(settings.nccl_settings)}
    if is_applied:
        hosts.apply(host, **variables)
    facts = probe(str(host.root), **options)
    facts["processes"] = [{"pid": 7, "name": "canary_train", "uses": "/dev/nvidia0"}]

    text, stored = masked(tmp_path, facts, settings)
    for secret in ("canary", "10.77.1", "192.0.2.", "198.51.100", "a088"):
        assert secret not in text.lower()
    assert outcome(stored["facts"], normalise(stored["variables"])) == outcome(facts, settings)


def test_a_new_fact_or_variable_needs_a_rule():
    mask = Mask(b"key")
    left_out = {"nccl_backup", "rccl_backup", "node_descriptions", "foreseen_ports"}  # only the roles use these
    assert {*PLAIN_FACTS.split(), *mask.fact_rules(), "files", *left_out} == set(Facts.__annotations__)
    assert {*PLAIN_VARIABLES.split(), *mask.variable_rules()} == set(FABRIC_VARIABLES)


def test_what_has_no_rule_is_left_out(host, tmp_path):
    hosts.hgx(host)
    facts = probe(str(host.root))
    facts["owner"] = facts["devices"][0]["label"] = "canary"
    assert "canary" not in masked(tmp_path, facts, normalise({}))[0]
