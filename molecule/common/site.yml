---
- name: Provision the test host
  ansible.builtin.import_playbook: gpufabric.rdma.site
  vars:
    rdma_output_dir: "{{ lookup('env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/rdma-output"
