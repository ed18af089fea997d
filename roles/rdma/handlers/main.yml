---
# The site playbook rescues a failed host, whose handlers would then still run.
- name: rebuild initramfs
  ansible.builtin.include_tasks: initramfs.yml
  when: not _rdma_failure | default(none)

- name: reboot node
  ansible.builtin.include_tasks: reboot.yml
  when: not _rdma_failure | default(none)
