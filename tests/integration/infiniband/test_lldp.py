"""Real lldpd on hosts and on their leaves, which are containers joined by veths."""

import json

import pytest

from lab import debian, playbook
from lab.container import Container
from lab.host_tree import ROCE, HostTree
from lab.playbook import finding_ids, report
from lab.shell import run
from lab.wiring import Wiring

OPTIONS = ["--cap-add=NET_ADMIN,NET_RAW"]
SITE = ("site", "hosts.json", "--tags=cabling,nccl,verify")


@pytest.fixture
def racks(tmp_path):
    wiring = Wiring(hosts=4, rails=2)
    wiring.swap("gpu02-0", "gpu02-1")
    machines = {name: Container(f"gpufabric-lldp-{name}") for name in (*wiring.hosts, "leaf00", "leaf01")}
    hosts = {}
    for name, machine in machines.items():
        if name not in wiring.hosts:
            machine.create(options=[*OPTIONS, f"--hostname={name}"])
            continue
        tree = HostTree(tmp_path / name)
        for rail in (0, 1):
            address = f"192.0.2.{rail * 16 + int(name[3:])}/28"
            tree.nic(f"mlx5_{rail}", tree.socket(0), ROCE, netdev=f"rail{rail}", address=address)
        machine.create(tree, [*OPTIONS, f"--hostname={name}"])
        debian.offer(machine, "lldpd")
        group = machine.inventory()["gpu_nodes"]
        hosts[name] = {**group["hosts"][machine.name], "ansible_host": machine.name}
    for cable in wiring.cables():
        host, leaf = machines[cable.host], machines[cable.switch_name]
        veth = f"rail{cable.rail} type veth peer name swp{cable.port} netns {leaf.process()}"
        run("nsenter", "--net", f"--target={host.process()}", "ip", "link", "add", *veth.split())
        host.shell(f"ip link set rail{cable.rail} up")
        leaf.shell(f"ip link set swp{cable.port} up")
    for name in ("leaf00", "leaf01"):
        debian.install(machines[name], "lldpd")
        machines[name].shell("echo 'configure lldp tx-interval 1' > /etc/lldpd.conf && systemctl start lldpd")
    variables = {**group["vars"], "rdma_nic_model": "auto", "verify_ignore": "peermem_missing", "rdma_serial": 4}
    (tmp_path / "hosts.json").write_text(json.dumps({"gpu_nodes": {"hosts": hosts, "vars": variables}}))
    yield machines
    for machine in machines.values():
        machine.destroy()


def test_hosts_that_cannot_tell_pass_and_with_lldpd_the_swap_is_named(racks, tmp_path):
    playbook.play(*SITE, cwd=tmp_path)
    assert "cabling" in report(tmp_path, "gpu02")["unchecked"]
    assert not racks["gpu02"].testinfra().package("lldpd").is_installed

    told = playbook.play(*SITE, cwd=tmp_path, fails=True, cabling_lldp=True).text
    assert "gpu02 mlx5_0:1 is on leaf01 port swp2 and belongs on leaf00" in told
    errors = {host: finding_ids(tmp_path, host, "error") for host in ("gpu01", "gpu02", "gpu03", "gpu04")}
    assert errors == {"gpu01": set(), "gpu02": {"rail_miscabled"}, "gpu03": set(), "gpu04": set()}
