import json

import pytest

from lab.hosts import HGX_RAILS, chosen
from lab.shell import CHECKOUT
from plugins.module_utils._gpufabric.checks.verdict import verify
from plugins.module_utils._gpufabric.common import InputError
from plugins.module_utils._gpufabric.fabric.plan import make_plan
from plugins.module_utils._gpufabric.settings.variables import normalise
from plugins.plugin_utils._controller.snapshot import load_snapshot

# Never take it again: it stands for the files that operators already hold.
SCHEMA_1 = CHECKOUT / "inventory/examples/hgx_h100/snapshot.json"


def test_a_snapshot_of_schema_1_still_opens():
    stored = load_snapshot(str(SCHEMA_1))
    settings = normalise(stored["variables"])
    assert stored["schema"] == 1
    assert chosen(make_plan(stored["facts"], settings)) == HGX_RAILS
    assert [item["id"] for item in verify(stored["facts"], settings)["findings"]] == ["nccl_conf_drift"]


def without(key):
    stored = json.loads(SCHEMA_1.read_text())
    del stored["facts"][key]
    return json.dumps(stored)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "cannot be read: No such file"),
        (SCHEMA_1.read_text()[:900], "is not valid JSON"),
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
