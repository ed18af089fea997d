---
- name: Make a signing key for Secure Boot, and stop until it is enrolled
  ansible.builtin.import_role:
    name: gpufabric.rdma.rdma
    tasks_from: signing_key
  tags: [preflight]
