import json

import pytest

from lab import debian, playbook, programs
from lab.guest import SSH_OPTIONS, Guest
from lab.image import kernel
from lab.payload import mirror_variables, payload
from lab.shell import CHECKOUT, LAB

EXAMPLES = CHECKOUT / "examples"
PEERMEM = f"modprobe --dump-modversions /lib/modules/{kernel()}/updates/dkms/nvidia-peermem.ko"


@pytest.mark.parametrize("fails", [False, True], ids=["built", "failed"])
def test_podman_with_a_password_that_does_not_stay(containers, tmp_path, fails):
    (builder,), _ = containers("builder")
    builder.upload(LAB / "guarded_mirror.py", "/mirror.py")
    builder.shell("systemd-run python3 /mirror.py")
    variables = {
        **mirror_variables(),
        "image_container": builder.name,
        "ofed_mirror": "http://127.0.0.1:8081/doca",
        "rdma_mirror_username": "ops",
        "rdma_mirror_password": "hunter2",
        "nvidia_driver_branch": 590 if fails else 580,
    }
    run = playbook.play("image", EXAMPLES / "image/podman.ini", cwd=tmp_path, fails=fails, **variables)
    assert builder.shell("grep -rlsE 'hunter2|PRIVATE KEY' /etc/apt /var/lib/dkms /var/log /root /tmp || true") == ""
    builder.shell("apt-get update")
    assert "no_such_symbol" in run.text if fails else "ib_register_peer_memory_client" in builder.shell(PEERMEM)


def test_packer_on_a_live_builder_loads_starts_and_reboots_nothing(tmp_path):
    packer = programs.from_conda_forge("packer=1.9.5") / "packer"  # the last with the Ansible plugin built in
    with Guest.running("gpufabric-packer") as builder:
        variables = {
            "host": "127.0.0.1",
            "port": (builder.directory / "port").read_text(),
            "key": payload() / "ssh_key",
            "ansible_variables": json.dumps(mirror_variables()),
        }
        playbook.command(
            *[packer, "build", *(f"-var={name}={value}" for name, value in variables.items())],
            EXAMPLES / "image/gpu-node.pkr.hcl",
            cwd=tmp_path,
            env={"CHECKPOINT_DISABLE": "1", "ANSIBLE_SSH_COMMON_ARGS": " ".join(SSH_OPTIONS)},
        )
        node = builder.testinfra()
        assert "ib_register_peer_memory_client" in builder.shell(PEERMEM)
        assert builder.boots() == 1
        assert not node.file("/etc/nccl.conf").exists
        assert node.run("lsmod | grep -E 'nvidia|mlx_compat'").stdout == ""
        assert not any(node.service(name).is_running for name in ("openibd", "nvidia-persistenced", "gpufabric-nccl"))


def test_ansible_pull_on_the_host_itself(containers):
    (node,), inventory = containers("pull")
    debian.install(node, "git")
    with_ansible = programs.install_ansible(node)
    node.shell("mkdir -p /srv/site/group_vars")
    node.upload(f"{EXAMPLES}/pull/.", "/srv/site/")
    variables = inventory.with_name("all.json")
    variables.write_text(json.dumps(json.loads(inventory.read_text())["gpu_nodes"]["vars"]))
    node.upload(variables, "/srv/site/group_vars/")
    node.shell(
        "cd /srv/site && git init && git add . && git -c user.name=lab -c user.email=lab@example.org commit -m site &&"
        f" {with_ansible} && ansible-pull --url file:///srv/site --inventory hosts.ini 2>&1"
    )
    assert json.loads(node.shell("cat /var/log/gpufabric/localhost/report.json"))["status"] == "passed"
    assert "ib_register_peer_memory_client" in node.shell(PEERMEM)
