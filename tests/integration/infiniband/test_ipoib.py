"""The real netplan, networkd and NetworkManager accept IPoIB's files. No IPoIB runs: a veth bears the name."""

import pytest

from lab import debian, hosts
from lab.container import Container
from lab.steps import step

SERVICES = {"netplan": "systemd-networkd", "networkd": "systemd-networkd", "networkmanager": "NetworkManager"}
RAILS = [{"interface": "ib0", "address": "192.0.2.10/24"}]


@pytest.fixture(scope="module")
def machine():
    container = Container("gpufabric-ipoib")
    container.create(options=["--cap-add=NET_ADMIN,NET_RAW"])
    debian.install(container, "netplan.io", "network-manager")
    yield container
    container.destroy()


@pytest.fixture
def install(machine, host, tmp_path):
    def write(backend):
        hosts.rails(host, hosts.gpu_switches(host, 1), netdev="ib0")
        host.write(f"/usr/lib/systemd/system/{SERVICES[backend]}.service", "")
        planned = step(host, "fabric_network", fabric_network_backend=backend, fabric_network_rails=RAILS)
        assert planned.errors == []
        for path, text in planned.files.items():
            if path.startswith("/etc"):
                (tmp_path / "file").write_text(text)
                (tmp_path / "file").chmod(0o600 if backend == "netplan" else 0o644)
                machine.upload(tmp_path / "file", path)

    return write


@pytest.mark.parametrize("backend", ["netplan", "networkd"])
def test_networkd_gives_the_interface_its_address_and_mtu(machine, install, backend):
    install(backend)
    machine.shell("ip link add ib0 type veth && netplan generate && systemctl restart systemd-networkd")
    machine.wait_until("ip address show ib0 | grep -q 192.0.2.10/24")
    assert "mtu 2044" in machine.shell("ip link show ib0")
    machine.shell("ip link delete ib0 && rm -f /etc/netplan/*")


def test_networkmanager_reads_an_infiniband_profile(machine, install):
    install("networkmanager")
    profile = "/etc/NetworkManager/system-connections/gpufabric-ib0.nmconnection"
    rewritten = machine.shell(f"nmcli --offline connection modify connection.id read < {profile}").splitlines()
    assert {"type=infiniband", "transport-mode=datagram", "mtu=2044", "address1=192.0.2.10/24"} <= set(rewritten)
