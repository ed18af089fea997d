"""A vaulted value, planted in each variable that takes free text, reaches nothing that is shown or stored.

The playbook tests and the story of secrets do the same with a real vault.
"""

import json

import pytest
from ansible._internal._datatag._tags import VaultedValue

from lab import hosts
from lab.actions import Controller
from lab.host_tree import ROCE
from plugins.module_utils._gpufabric.settings.variables import DECLARED
from plugins.plugin_utils._controller.secret_texts import credentials_in

SECRET = "plantedsecret"
FREE_TEXT = [name for name, variable in DECLARED.items() if variable.read.takes_free_text]


def vaulted(text):
    return VaultedValue(ciphertext="$ANSIBLE_VAULT").tag(text)


def shapes(directory):
    """Most variables take one of these, and must refuse the others without quoting them."""
    return [vaulted(SECRET), vaulted(f"{directory}/{SECRET}"), vaulted(f"http://127.0.0.1:9/{SECRET}")]


def everything_shown(controller, directory, capsys):
    results = [controller.run("rdma_settings", register="_rdma_variables")]
    for kind, variable in (("plan", "_rdma_plan"), ("verify", "_rdma_verdict"), ("snapshot", "_rdma_snapshot")):
        results.append(controller.run(f"rdma_{kind}", register=variable))
        results.append(controller.run("rdma_report", kind=kind, hosts=["node"]))
    shown = [json.dumps(result, default=str) for result in results if not result.get("_ansible_no_log")]
    stored = [file.read_text(errors="replace") for file in directory.rglob("*") if file.is_file()]
    return " ".join([*shown, *stored, *capsys.readouterr()]).lower()


@pytest.fixture
def directory(host, tmp_path, monkeypatch):
    hosts.rails(host, [host.socket(0)], ROCE)
    hosts.working_stack(host)
    (tmp_path / "controller").mkdir()
    monkeypatch.chdir(tmp_path / "controller")
    return tmp_path / "controller"


@pytest.mark.parametrize("name", FREE_TEXT)
def test_a_vaulted_text_is_in_no_output(host, directory, capsys, name):
    for value in shapes(directory):
        assert SECRET not in everything_shown(Controller(host, **{name: value}), directory, capsys)


def test_the_search_finds_a_text_that_is_no_secret(host, directory, capsys):
    assert SECRET in everything_shown(Controller(host, rdma_exclude=SECRET), directory, capsys)


@pytest.mark.parametrize(
    "variables",
    [
        {"nccl_settings": {"NCCL_COMM_ID": vaulted(SECRET)}},
        {"verify_waivers": [{"id": "rate_low", "subject": "mlx5_0", "reason": vaulted(SECRET)}]},
        {"rdma_exclude": ["mlx5_9", vaulted(SECRET)]},
        {"nccl_settings": {"NCCL_COMM_ID": "{{ from_the_vault }}"}, "from_the_vault": vaulted(SECRET)},
        {"fabric_network_url": f"http://127.0.0.1:9/rails?token={SECRET}"},
        {"rdma_proxy": f"http://ops:{SECRET}@127.0.0.1:9"},
        {"rdma_drain": "command", "rdma_drain_command": f"drain --token {SECRET}", "rdma_resume_command": "true"},
    ],
    ids=lambda variables: next(iter(variables)),
)
def test_nor_is_one_inside_a_value(host, directory, capsys, variables):
    assert SECRET not in everything_shown(Controller(host, **variables), directory, capsys)


@pytest.mark.parametrize(
    "text",
    [
        "https://ops:abc123@mirror.example.org/doca",
        "curl -H 'Authorization: Bearer abc123' https://example.org",
        "API_KEY=abc123 drain",
        'drain --password "abc123"',
    ],
)
def test_a_credential_is_known_by_its_place(text):
    assert credentials_in(text) == ["abc123"]
