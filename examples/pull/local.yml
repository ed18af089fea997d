---
# At the top of your own repository, on hosts that have the collection: ansible-pull --url REPOSITORY --inventory localhost,
# A host cannot reboot under its own run, so an owed reboot is reported as reboot_pending.
- name: Provision this host
  ansible.builtin.import_playbook: gpufabric.rdma.site
  vars:
    rdma_hosts: localhost
    rdma_output_dir: /var/log/gpufabric
