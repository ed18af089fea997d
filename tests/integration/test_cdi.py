"""Debian 13's real Docker, Podman and containerd in a guest, with a stand-in for NVIDIA's toolkit. In order."""

import json

import pytest

from lab import debian
from lab.guest import Guest
from lab.payload import MIRROR, mirror_variables
from lab.playbook import finding_ids

# The guest's kernel has no modules for a firewall.
OWN = {"iptables": False, "ip6tables": False, "bridge": "none"}
# The containers take their programs from the guest's /usr, in place of a large image.
PREPARE = f"""
set -e
mkdir -p /etc/docker /srv/root/etc /srv/root/usr && echo '{json.dumps(OWN)}' > /etc/docker/daemon.json
cp -a /etc/libibverbs.d /srv/root/etc && for name in bin lib lib64; do ln -s usr/$name /srv/root/$name; done
systemctl restart docker
tar -C /srv/root -cf /srv/root.tar . && docker import /srv/root.tar job && podman import /srv/root.tar job
"""
ANOTHER_DEVICE_FIRST = """
mkdir /etc/systemd/system/lab-hardware.service.d && cat > /etc/systemd/system/lab-hardware.service.d/first.conf <<END
[Service]
ExecStartPre=modprobe -a dummy rdma_rxe ib_uverbs
ExecStartPre=ip link add other0 type dummy
ExecStartPre=rdma link add other type rxe netdev other0
END
"""
PINGPONG = "ibv_rc_pingpong -d mlx5_2 -g 1 -n 20 & sleep 3; ibv_rc_pingpong -d mlx5_2 -g 1 -n 20 127.0.0.1 && wait"


@pytest.fixture(scope="module")
def machine():
    system = debian.image_with("docker.io", "docker-cli", "podman", "crun", sources=debian.TRIXIE)
    with Guest.running("gpufabric-cdi", system=system) as guest:
        guest.shell(PREPARE)
        yield guest


@pytest.fixture
def site(play):
    toolkit = {
        "container_toolkit_install": True,
        "container_toolkit_repo_url": f"{MIRROR}/cuda/debian12/x86_64",
        "container_toolkit_key_urls": [f"{MIRROR}/cuda/debian12/x86_64/3bf863cc.pub"],
        "container_toolkit_key_fingerprints": mirror_variables()["ofed_key_fingerprints"],
    }
    variables = {**toolkit, "rdma_containers": ["docker", "podman"], "rdma_libraries": ["nvshmem"]}
    return lambda: play("site", "--tags", "host_tuning,container_toolkit,nccl,host_command", **variables)


def job(machine, runtime, script, device="all"):
    flag = f"--device gpufabric.rdma/rails={device}" if device else ""
    # The caller's own limit is low, so that the runtime's default has to lift it.
    return machine.shell(
        f"ulimit -Sl 64; {runtime} run --rm --network host -v /usr:/usr:ro {flag} job sh -c '{script}'"
    )


def devices(machine, runtime, device="all"):
    return sorted(job(machine, runtime, "ibv_devinfo | sed -n s/^hca_id:.//p", device).split())


def test_site_keeps_the_operators_keys_and_the_runtimes_accept_their_files(site, machine):
    site()
    assert json.loads(machine.shell("cat /etc/docker/daemon.json")).items() > OWN.items()
    assert "nvidia" in machine.shell("docker info --format '{{.Runtimes}}'")
    settings = machine.shell("containerd config dump")
    assert "/usr/bin/nvidia-container-runtime" in settings
    assert "containerd.runtimes.runc]" in settings
    assert site().count("changed") == 0


@pytest.mark.parametrize("runtime", ["docker", "podman"])
def test_one_flag_gives_a_container_the_rails_and_no_other_device(machine, runtime):
    assert job(machine, runtime, "ls /dev | grep infiniband || true", device=None) == ""
    assert devices(machine, runtime) == ["mlx5_0", "mlx5_2"]
    assert devices(machine, runtime, "mlx5_2") == ["mlx5_2"]
    seen = job(machine, runtime, f"ulimit -l; echo $NVSHMEM_HCA_LIST; grep ^NCCL_IB_HCA /etc/nccl.conf; {PINGPONG}")
    assert seen.splitlines()[:3] == ["unlimited", "mlx5_0:1,mlx5_2:1", "NCCL_IB_HCA==mlx5_0:1,mlx5_2:1"]
    assert seen.count("20 iters in") == 2


def test_after_a_boot_that_renumbers_the_nodes_they_still_get_the_rails(machine, play, tmp_path):
    before = machine.shell("grep -l mlx5_0 /sys/class/infiniband_verbs/*/ibdev")
    machine.shell(ANOTHER_DEVICE_FIRST)
    machine.reboot()
    assert machine.shell("grep -l mlx5_0 /sys/class/infiniband_verbs/*/ibdev") != before
    for runtime in ("docker", "podman"):
        assert devices(machine, runtime) == ["mlx5_0", "mlx5_2"]
    play("verify", fails=None, rdma_containers=["docker", "podman"], rdma_libraries=["nvshmem"])
    assert not {name for name in finding_ids(tmp_path, machine.name) if name.startswith("container_")}


def test_remove_leaves_the_runtimes_as_they_were(play, machine):
    play("remove", rdma_remove_confirm=True)
    assert json.loads(machine.shell("cat /etc/docker/daemon.json")) == OWN
    assert "nvidia" not in machine.shell("docker info --format '{{.Runtimes}}'; cat /etc/containerd/config.toml")
    assert machine.shell("ls /etc/cdi; dpkg -l | grep nvidia-container || true") == ""
