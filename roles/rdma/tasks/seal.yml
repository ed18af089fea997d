---
- name: Find credentials and signing keys
  gpufabric.rdma.rdma_step:
    step: seal
  register: _rdma_run

- name: Show what check mode leaves undone
  ansible.builtin.import_tasks: preview.yml

- name: Delete the repositories that need the login of a mirror or a proxy
  gpufabric.rdma.rdma_files:

- name: Delete the signing keys that DKMS made
  ansible.builtin.file:
    path: "{{ item.subject }}"
    state: absent
  loop: "{{ _rdma_run.todo.delete_key | default([]) }}"
  loop_control:
    label: "{{ item.subject }}"
  diff: false

- name: Confirm that no change is still pending
  ansible.builtin.import_tasks: ../../rdma/tasks/confirm.yml
