import json
import random

import pytest

from lab import hosts
from lab.host_tree import ROCE
from lab.hosts import HGX_RAILS, chosen
from lab.shell import CHECKOUT
from plugins.module_utils._gpufabric import limits
from plugins.module_utils._gpufabric.checks.verdict import verify
from plugins.module_utils._gpufabric.common import InputError
from plugins.module_utils._gpufabric.fabric.plan import make_plan
from plugins.module_utils._gpufabric.probe.host import probe
from plugins.module_utils._gpufabric.settings.variables import normalise
from plugins.module_utils._gpufabric.snapshot.take import take_snapshot
from plugins.plugin_utils._controller.snapshot import load_snapshot

# Never take it again: it stands for the files that operators already hold.
SCHEMA_1 = CHECKOUT / "inventory/examples/hgx_h100/snapshot.json"


def test_a_snapshot_of_schema_1_still_opens():
    stored = load_snapshot(str(SCHEMA_1))
    settings = normalise(stored["variables"])
    assert stored["schema"] == 1
    assert chosen(make_plan(stored["facts"], settings)) == HGX_RAILS
    found = {item["id"] for item in verify(stored["facts"], settings)["findings"]}
    assert found == {"nccl_conf_drift", "security_update_due"}


def without(key):
    stored = json.loads(SCHEMA_1.read_text())
    del stored["facts"][key]
    return json.dumps(stored)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "cannot be read: No such file"),
        (SCHEMA_1.read_text()[:900], "is not valid JSON"),
        ("[" * 40 + "]" * 40, "nested more than 32 levels"),
        ("[" * 100_000, "nested more than 32 levels"),
        ("[]", "has no schema number"),
        ('{"schema": 99}', "Upgrade gpufabric.rdma"),
        ('{"schema": 1, "findings": []}', "may be a plan or a report"),
        *((without(key), f"no usable `{key}`") for key in ("devices", "numa_nodes", "memlock", "peer_memory")),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_unusable_snapshot_is_refused_with_the_cause(tmp_path, text, cause):
    path = tmp_path / "snapshot.json"
    if text:
        path.write_text(text)
    with pytest.raises(InputError, match=cause):
        load_snapshot(str(path))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
def test_as_windows_saves_it(tmp_path, encoding):
    (tmp_path / "snapshot.json").write_text(SCHEMA_1.read_text(), encoding, newline="\r\n")
    assert load_snapshot(str(tmp_path / "snapshot.json")) == load_snapshot(str(SCHEMA_1))


def test_one_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "DOCUMENT", 1000)
    with pytest.raises(InputError, match="the most that is read"):
        load_snapshot(str(SCHEMA_1))


def places(value):
    """Each container of a document, with each of its keys."""
    for key in range(len(value)) if isinstance(value, list) else value:
        yield value, key
        if isinstance(value[key], (dict, list)):
            yield from places(value[key])


@pytest.mark.parametrize("seed", range(4))
def test_damage_at_any_depth_is_refused_or_does_no_harm(host, tmp_path, seed):
    hosts.rails(host, hosts.gpu_switches(host, 2), ROCE)
    hosts.provision(host)
    whole = json.dumps({"schema": 1, **take_snapshot(probe(str(host.root)), normalise({}))})
    draw, path, refused = random.Random(seed), tmp_path / "snapshot.json", 0
    for _ in range(120):
        document = json.loads(whole)
        container, key = draw.choice(list(places(document)))
        container[key] = draw.choice([None, "", "x", -1, 1.5, True, [], {}, [None], {"x": 1}, ...])
        if container[key] is ...:
            del container[key]
        path.write_text(json.dumps(document))
        try:
            stored = load_snapshot(str(path))
            verify(stored["facts"], normalise(stored["variables"]))
        except InputError:
            refused += 1
    assert refused > 30
