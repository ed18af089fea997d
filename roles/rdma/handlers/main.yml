---
# Of two handlers with one name only one runs, so these have names that no play would choose.
# The site playbook rescues a failed host, whose handlers would then still run; hence each condition.
- name: Rebuild the initramfs for gpufabric.rdma
  ansible.builtin.include_tasks: initramfs.yml
  listen: [Rebuild initramfs, "gpufabric.rdma.rdma : Rebuild initramfs"]
  when: not _rdma_failure | default(none)

# For a play's own tasks. If the play has a `reboot node` handler itself, that one runs and this one does nothing.
- name: Reboot an idle host through gpufabric.rdma
  ansible.builtin.include_tasks: take_reboot.yml
  vars:
    _rdma_reboot_asked_by: play
  listen: [reboot node, "gpufabric.rdma.rdma : reboot node"]
  when: not _rdma_failure | default(none)

- name: Reboot if the changes of gpufabric.rdma require it
  ansible.builtin.include_tasks: take_reboot.yml
  when: not _rdma_failure | default(none)
