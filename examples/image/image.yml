---
# Packer wants a playbook in a file.
- name: Build the image
  ansible.builtin.import_playbook: gpufabric.rdma.image
