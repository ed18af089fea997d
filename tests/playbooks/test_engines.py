"""AWX's parts. ansible-pull provisions, so it runs in the image scenario."""

import shutil

import yaml

from lab import hosts, playbook
from lab.shell import CHECKOUT


def test_ansible_builder_accepts_the_execution_environment(tmp_path):
    shutil.copy(CHECKOUT / "examples/awx/execution-environment.yml", tmp_path)
    tarball = f"gpufabric-rdma-{yaml.safe_load((CHECKOUT / 'galaxy.yml').read_text())['version']}.tar.gz"
    (tmp_path / tarball).touch()
    playbook.command("ansible-builder", "create", "--output-filename", "Containerfile", cwd=tmp_path)
    assert (tmp_path / "context/_build/collections" / tarball).exists()
    assert f"/build/{tarball}" in (tmp_path / "context/_build/requirements.yml").read_text()


def test_ansible_runner_runs_a_playbook_by_its_name(fleet):
    hosts.hgx(fleet.add("node", rdma_output_dir=str(fleet.output)))
    arguments = ["run", fleet.directory, "--inventory", fleet.inventory(), "--playbook", "gpufabric.rdma.plan"]
    playbook.command("ansible-runner", *arguments, "--ident", "job", cwd=fleet.directory)
    assert (fleet.directory / "artifacts/job/status").read_text() == "successful"
    assert fleet.conf("node")[0].startswith("NCCL_IB_HCA==mlx5_0:1,")
