"""Seeded properties over generated hosts."""

import json
import random

import pytest

from lab import hosts
from lab.host_tree import IB, LL, ROCE, HostTree, v1_and_v2
from plugins.module_utils._gpufabric.checks.verdict import verify
from plugins.module_utils._gpufabric.documents import to_document
from plugins.module_utils._gpufabric.fabric import nccl_model
from plugins.module_utils._gpufabric.fabric.plan import make_plan
from plugins.module_utils._gpufabric.output.plan import describe_plan
from plugins.module_utils._gpufabric.output.text import plan_text
from plugins.module_utils._gpufabric.probe.host import probe
from plugins.module_utils._gpufabric.settings.variables import Settings, as_typed, normalise
from plugins.module_utils._gpufabric.snapshot.masking import Mask
from plugins.module_utils._gpufabric.snapshot.take import take_snapshot
from plugins.plugin_utils._controller.snapshot import load_snapshot

NAMES = [f"{prefix}{number}" for prefix in ("mlx5_", "mlx5_1", "rocep", "ibp") for number in range(10)]


def generate(root, seed, naming=0):
    """A host, and the PCI addresses of its rails. `naming` changes the devices' names and nothing else."""
    draw = random.Random(seed)
    names = iter(random.Random(naming).sample(NAMES, len(NAMES)))
    host = HostTree(root, name="gpu-17.site.example")
    layer, block = draw.choice([IB, ROCE, ROCE]), draw.choice(["10.9.{}.2", "fd02:9:{}::2"])
    rails = []
    for switch in hosts.gpu_switches(host, draw.choice([2, 4])) * draw.choice([1, 2]):
        extras = draw.sample([None, None, "169.254.0.9"], draw.randrange(3))
        gids = v1_and_v2(LL, *extras, block.format(len(rails))) if layer == ROCE else None
        state = draw.choice(["active"] * 4 + ["down"]) if rails else "active"
        rails.append(host.nic(next(names), switch, layer, gids=gids, state=state).address)
    for number in range(draw.randrange(4)):
        kind = {"layer": draw.choice([IB, ROCE]), "device": draw.choice(["1021", "101d"])}
        host.nic(next(names), host.socket(number % 2), address=f"198.51.100.{number}/24", default=not number, **kind)
    return host, sorted(rails)


@pytest.mark.parametrize("seed", range(25))
def test_names_never_change_which_hardware_is_chosen(tmp_path, seed):
    for naming in range(3):
        host, rails = generate(tmp_path / str(naming), seed, naming)
        facts = probe(str(host.root))
        random.Random(naming).shuffle(facts["devices"])
        assert sorted(port.pci for port in make_plan(facts, Settings()).rails) == rails


@pytest.mark.parametrize("seed", range(25))
def test_nccl_lands_on_the_plan(tmp_path, seed):
    host, rails = generate(tmp_path, seed)
    planned = hosts.plan(host)
    environment = nccl_model.parse_conf(planned.conf)
    used = nccl_model.used_ports(environment, planned.ports)
    assert sorted(port.pci for port in used) == rails
    for port in (port for port in used if port.link_layer == ROCE):
        (gid,) = (gid for gid in port.gids if gid.index == nccl_model.gid_index(environment, port.gids))
        assert gid.version == 2
        assert str(gid.address).startswith(("10.9.", "fd02:9:"))


@pytest.mark.parametrize("seed", range(4))
def test_one_bad_file_is_a_finding_or_an_unknown(tmp_path, seed):
    host, _ = generate(tmp_path, seed)
    hosts.working_stack(host)
    hosts.apply(host)
    draw = random.Random(seed)
    by_name = {}
    for file in sorted(path for path in tmp_path.rglob("*") if path.is_file()):
        by_name.setdefault(file.name, []).append(file)
    for file in map(draw.choice, by_name.values()):
        content = file.read_bytes()
        damage = draw.choice([None, b"", draw.randbytes(40), content[: len(content) // 2], b"-1\n", b"9" * 30])
        file.unlink()
        if damage is not None:
            file.write_bytes(damage)
        facts = json.loads(json.dumps(probe(str(tmp_path))))
        planned, verdict = make_plan(facts, Settings()), verify(facts, Settings())
        assert plan_text(describe_plan(planned), planned.conf)
        assert planned.conf or not verdict["passed"], (file, damage)
        file.write_bytes(content)


@pytest.mark.parametrize("seed", range(15))
def test_a_masked_snapshot_names_nothing_and_plans_the_same(tmp_path, seed):
    host, _ = generate(tmp_path / "host", seed)
    host.write("/etc/nccl.conf", "# ticket 4711\nNCCL_RAS_ADDR=gpu-17:28028")
    settings = normalise({"rdma_fabric_subnets": ["10.9.0.0/16", "fd02:9::/32"] if seed % 2 else []})
    before = hosts.apply(host, **as_typed(settings, ["rdma_fabric_subnets"]))
    text = to_document(Mask(b"key").snapshot(take_snapshot(probe(str(host.root)), settings)))
    for secret in (
        "gpu-17",
        "site.example",
        "4711",
        "10.9.",
        "ffff:0a09",
        "fd02:9:",
        "fd02:0009",
        "198.51.100",
        "a088",
    ):
        assert secret not in text

    (tmp_path / "snapshot.json").write_text(text)
    stored = load_snapshot(str(tmp_path / "snapshot.json"))
    after = make_plan(stored["facts"], normalise(stored["variables"]))
    assert after.hca == before.hca
    assert after.gids.each_index == before.gids.each_index
    assert hosts.ids(after.findings) == hosts.ids(before.findings)
