"""Values from a real vault, at the highest verbosity."""

import pytest

from lab import hosts, playbook
from lab.host_tree import ROCE

SECRET = "plantedsecret"
PASSWORD = ["--vault-password-file", "password"]


@pytest.fixture(params=["value", "file"])
def vault(request, fleet):
    """Returns a function that gives the hosts variables, which may name the vaulted `from_the_vault`."""
    hosts.rails(host := fleet.add("node"), [host.socket(0)], ROCE)
    hosts.working_stack(host)
    (fleet.directory / "password").write_text("lab")
    folder = fleet.directory / "group_vars/all"
    folder.mkdir(parents=True)
    if request.param == "value":
        encrypt = ["ansible-vault", "encrypt_string", *PASSWORD, SECRET, "--name=from_the_vault"]
        playbook.command(*encrypt, f"--output={folder}/vault.yml", cwd=fleet.directory)
    else:
        (folder / "vault.yml").write_text(f"from_the_vault: {SECRET}")
        playbook.command("ansible-vault", "encrypt", *PASSWORD, folder / "vault.yml", cwd=fleet.directory)
    return (folder / "plain.yml").write_text


def stored(fleet):
    return " ".join(file.read_text(errors="replace") for file in fleet.output.rglob("*") if file.is_file())


def test_a_plan_has_the_variables_name_in_the_place_of_its_value(fleet, vault):
    vault('nccl_settings: {NCCL_COMM_ID: "{{ from_the_vault }}"}\nrdma_exclude: ["{{ from_the_vault }}2"]')
    shown = [fleet.play(name, "-vvvv", *PASSWORD, fails=None).output for name in ("plan", "verify", "snapshot")]
    assert SECRET not in " ".join([*shown, stored(fleet)])
    assert "NCCL_COMM_ID=<" in stored(fleet)


def test_a_refused_value_is_not_quoted(fleet, vault):
    vault('rdma_gpudirect: "{{ from_the_vault }}"')
    run = fleet.play("site", "-vvvv", *PASSWORD, fails=True)
    assert "rdma_gpudirect must be one of" in run.text
    assert SECRET not in run.output + stored(fleet)


@pytest.mark.parametrize("vault", ["value"], indirect=True)
def test_a_missing_password_is_named(fleet, vault):
    vault('rdma_mirror_password: "{{ from_the_vault }}"')
    assert "rdma_mirror_password cannot be decrypted. Give the vault's password" in fleet.play("site", fails=True).text
