---
- name: Make the directory where DKMS looks for its key
  ansible.builtin.file:
    path: "{{ _rdma_run.todo.make_signing_key[0].subject }}"
    state: directory
    mode: "0755"

- name: Make the signing key and its certificate with openssl
  ansible.builtin.command:
    argv: "{{ _rdma_run.todo.make_signing_key[0].argv }}"
  changed_when: true

- name: Stop with the command that enrols the signing key
  gpufabric.rdma.rdma_fail:
