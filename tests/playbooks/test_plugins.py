import json

import pytest

from lab import hosts, playbook
from lab.host_tree import ROCE
from lab.shell import CHECKOUT


@pytest.mark.parametrize(("kind", "directory"), [("module", "modules"), ("filter", "filter")])
def test_ansible_doc_shows_every_plugin_whole(kind, directory, tmp_path):
    names = [f"gpufabric.rdma.{file.stem}" for file in CHECKOUT.glob(f"plugins/{directory}/[a-z]*.py")]
    shown = json.loads(playbook.command("ansible-doc", "--json", "-t", kind, *names, cwd=tmp_path).output)
    assert sorted(shown) == sorted(names)
    assert all(plugin["doc"]["description"] and plugin["examples"] and plugin["return"] for plugin in shown.values())


def test_the_facts_and_filters_serve_anybodys_playbook(fleet):
    hosts.hgx(fleet.add("node"), ROCE)
    fleet.tasks(r"""
    - gpufabric.rdma.rdma_facts:
        root: "{{ rdma_sysroot }}"
    - copy:
        dest: "{{ playbook_dir }}/answers.json"
        content: "{{ answers | to_json }}"
      vars:
        pasted: "Module  Size  Used by\nnvidia_peermem  16384  0\n"
        answers:
          hca: "{{ ansible_facts.rdma | gpufabric.rdma.nccl_ib_hca(rdma_exclude='mlx5_4,mlx5_5,mlx5_6,mlx5_9') }}"
          gid: "{{ ansible_facts.rdma | gpufabric.rdma.nccl_ib_gid_index(rdma_nic_model='cx7_roce') }}"
          conf: "{{ ansible_facts.rdma | gpufabric.rdma.nccl_conf(nccl_net_gdr_level='phb') }}"
          modules: "{{ pasted | gpufabric.rdma.parse_lsmod | list }}"
    """)
    answers = json.loads((fleet.directory / "answers.json").read_text())
    assert answers["hca"] == "=mlx5_0:1,mlx5_3:1,mlx5_10:1,mlx5_11:1"
    assert int(answers["gid"]) == 3
    assert "\nNCCL_NET_GDR_LEVEL=PHB\n" in answers["conf"]
    assert answers["modules"] == ["nvidia_peermem"]


@pytest.mark.parametrize(
    ("expression", "advice"),
    [
        ("{} | gpufabric.rdma.nccl_ib_hca", "run gpufabric.rdma.rdma_facts first"),
        ("'bash: ibstat: command not found' | gpufabric.rdma.parse_ibstat", "Line 1"),
    ],
)
def test_a_filter_names_what_is_wrong_with_its_input(fleet, expression, advice):
    fleet.add("node")
    assert advice in fleet.tasks(f'    - debug: {{msg: "{{{{ {expression} }}}}"}}', fails=True).text
