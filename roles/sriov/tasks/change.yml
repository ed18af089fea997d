---
- name: Write the configuration of the virtual functions, and make them
  ansible.builtin.import_tasks: configure.yml

- name: Reboot for the firmware or the namespace mode, and finish the virtual functions
  ansible.builtin.include_tasks: reboot.yml
  when: _rdma_run.reboot | length > 0
