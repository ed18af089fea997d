---
# The site playbook rescues a failed host, whose handlers would then still run.
- name: Rebuild initramfs
  ansible.builtin.include_tasks: initramfs.yml
  when: not _rdma_failure | default(none)

- name: reboot node  # noqa: name[casing] (the name that playbooks for this job have long used)
  ansible.builtin.include_tasks: reboot.yml
  when: not _rdma_failure | default(none)
