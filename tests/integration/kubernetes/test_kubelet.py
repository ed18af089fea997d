"""A real kubelet and containerd, with no cluster. One guest's story, in order."""

import json

import pytest

from lab import cluster, debian, playbook
from lab.guest import Guest

SETUP = """
mkdir -p /var/lib/kubelet && cat > /var/lib/kubelet/config.yaml <<EOF
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
# There is no API server to ask.
authentication: {webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
makeIPTablesUtilChains: false
maxPods: 64
EOF
cat > /etc/systemd/system/kubelet.service <<EOF
[Unit]
StartLimitIntervalSec=0
[Service]
ExecStart=/usr/local/bin/kubelet --config /var/lib/kubelet/config.yaml
Restart=always
RestartSec=3
[Install]
WantedBy=multi-user.target
EOF
systemctl enable --now containerd kubelet
timeout 240 sh -c 'until grep -qs none /var/lib/kubelet/cpu_manager_state; do sleep 1; done'
"""


@pytest.fixture(scope="module")
def guest():
    kubelet = cluster.programs() / "kubelet"
    with Guest.running("gpufabric-kubelet") as guest:
        debian.install(guest, "containerd")
        guest.upload(kubelet, "/usr/local/bin/")
        guest.shell(SETUP)
        yield guest


@pytest.fixture
def role(guest, tmp_path):
    def run(**variables):
        (tmp_path / "play.yml").write_text(
            "- {hosts: all, gather_facts: false, roles: [gpufabric.rdma.kubelet_topology]}"
        )
        given = {"kubelet_topology_reserved_cores": 1, "kubelet_topology_memory_manager": True, **variables}
        return playbook.play(tmp_path / "play.yml", guest.directory / "inventory.json", cwd=tmp_path, **given)

    return run


def policies(guest):
    return [
        json.loads(guest.shell(f"cat /var/lib/kubelet/{name}_manager_state"))["policyName"]
        for name in ("cpu", "memory")
    ]


def test_a_kubelet_that_does_not_come_up_gets_its_old_configuration_back(role, guest):
    # The role cannot see this flag, so the memory manager finds the wrong sum and exits.
    guest.shell(
        "sed -i 's|--config|--kube-reserved=memory=5M &|' /etc/systemd/system/kubelet.service\nsystemctl daemon-reload"
    )
    before = guest.shell("cat /var/lib/kubelet/config.yaml")
    assert "old configuration is back" in role(fails=True, kubelet_topology_timeout=30).text
    assert guest.shell("cat /var/lib/kubelet/config.yaml") == before
    guest.shell("sed -i 's|--kube-[^ ]*||' /etc/systemd/system/kubelet.service && systemctl daemon-reload")
    guest.shell("timeout 240 sh -c 'until grep -qs none /var/lib/kubelet/cpu_manager_state; do sleep 1; done'")


def test_the_policy_changes_over_an_old_checkpoint(role, guest):
    assert policies(guest) == ["none", "None"]
    role(kubelet_topology_policy="single-numa-node", kubelet_topology_gpus_per_pod=1)
    assert policies(guest) == ["static", "Static"]
    assert guest.shell("systemctl is-active kubelet") == "active\n"
    assert "# There is no API server to ask.\n" in guest.shell("cat /var/lib/kubelet/config.yaml")
    assert role(kubelet_topology_policy="single-numa-node").count("changed") == 0
