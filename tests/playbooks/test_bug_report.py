import json
import zipfile

from lab import hosts
from lab.host_tree import ROCE
from plugins.module_utils._gpufabric.common import VERSION


def test_one_file_has_the_versions_the_verdicts_and_snapshots_that_name_nothing(fleet, tmp_path):
    host = fleet.add("secret-node")
    hosts.hgx(host, ROCE, odd={1: {"state": "down"}})
    hosts.provision(host)
    fleet.add("secret-gone", rdma_sysroot=str(tmp_path / "nowhere"))
    fleet.play("verify", fails=True)
    fleet.play("bug_report")

    with zipfile.ZipFile(tmp_path / "rdma-output/bug-report.zip") as archive:
        files = {name: archive.read(name).decode() for name in archive.namelist()}
        archive.extractall(tmp_path / "received")
    assert sorted(files) == ["host-1/snapshot.json", "last-run.json", "versions.json"]
    assert [word for word in ("secret-", "192.0.2.", str(tmp_path)) if word in str(files)] == []
    assert json.loads(files["versions.json"])["collection"] == VERSION
    read, unread = json.loads(files["last-run.json"])["hosts"].values()
    assert {"id": "port_down", "severity": "error"} in read["findings"]
    assert (unread["has_snapshot"], unread["status"]) == (False, "failed")

    fleet.hosts = {"laptop": {"rdma_snapshot": str(tmp_path / "received/host-1/snapshot.json")}}
    fleet.play("verify", fails=True)
    assert "port_down" in fleet.findings("laptop", "error")
