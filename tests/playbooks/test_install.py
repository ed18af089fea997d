"""The collection, installed away from the checkout, plans the example host."""

import tarfile

import pytest

from lab import playbook, release
from lab.galaxy import stand_in_galaxy


@pytest.fixture
def source(tmp_path):
    return release.repository(tmp_path / "source")


def install_and_plan(what, directory):
    """With no server, and so no community.general, which `plan` and `verify` must not need."""
    env = {**release.installed(what, directory), "ANSIBLE_COLLECTIONS_SCAN_SYS_PATH": "false"}
    example = directory / "collections/ansible_collections/gpufabric/rdma/inventory/examples/hgx_h100/hosts.yml"
    assert "VERDICT" in playbook.play("verify", example, cwd=directory, env=env, fails=None).output
    playbook.play("plan", example, cwd=directory, env=env)
    return (directory / "rdma-output/hgx-h100/nccl.conf").read_text()


def test_one_command_brings_community_general_too(source, tmp_path):
    with stand_in_galaxy(tmp_path / "galaxy") as server:
        env = {
            "ANSIBLE_COLLECTIONS_PATH": str(tmp_path / "collections"),
            "ANSIBLE_GALAXY_CACHE_DIR": str(tmp_path / "cache"),
        }
        env["ANSIBLE_COLLECTIONS_SCAN_SYS_PATH"] = "false"
        playbook.command(
            "ansible-galaxy", "collection", "install", "--server", server, f"git+file://{source}", cwd=tmp_path, env=env
        )
    assert (tmp_path / "collections/ansible_collections/community/general/MANIFEST.json").exists()


def test_from_the_tarball(source, tmp_path):
    (source / "plugins/action/__pycache__").mkdir()
    (source / "plugins/action/__pycache__/left.pyc").touch()
    tarball = release.tarball(source, tmp_path)
    with tarfile.open(tarball) as archive:
        parts = {part for name in archive.getnames() for part in name.split("/")}
    assert not parts & {"tests", "lab", "molecule", "__pycache__", ".git", ".ci"}
    assert "\nNCCL_IB_HCA==mlx5_0:1,mlx5_3:1," in install_and_plan(tarball, tmp_path)


def test_installed_from_inside_the_checkout_it_is_found_in_any_directory(source, tmp_path):
    """The manual has the user run the command there, where Ansible reads the checkout's ansible.cfg."""
    user = ["env", "-u", "ANSIBLE_COLLECTIONS_PATH", f"HOME={tmp_path}"]
    playbook.command(*user, "ansible-galaxy", "collection", "install", "--no-deps", f"git+file://{source}", cwd=source)
    assert not (source / ".build").exists()
    run = playbook.command(*user, "ansible-playbook", "-i", "a,", "gpufabric.rdma.plan", "--syntax-check", cwd=tmp_path)
    assert f"playbook: {tmp_path}/.ansible/collections/" in run.output


def test_from_a_git_url(source, tmp_path):
    assert "\nNCCL_IB_HCA==mlx5_0:1,mlx5_3:1," in install_and_plan(f"git+file://{source}", tmp_path)
