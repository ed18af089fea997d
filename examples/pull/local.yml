---
# Put this directory's files at the top of your own repository, with group_vars/ beside them. On a host that has the
# collection: ansible-pull --url REPOSITORY --inventory hosts.ini
# A host cannot reboot under its own run, so an owed reboot is reported as reboot_pending.
- name: Provision this host
  ansible.builtin.import_playbook: gpufabric.rdma.site
  vars:
    rdma_output_dir: /var/log/gpufabric
