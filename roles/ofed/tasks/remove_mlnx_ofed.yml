---
- name: Check for jobs before MLNX_OFED is removed
  ansible.builtin.import_tasks: ../../rdma/tasks/look_for_jobs.yml

- name: Run MLNX_OFED's uninstaller
  ansible.builtin.command: /usr/sbin/ofed_uninstall.sh --force
  environment:
    DEBIAN_FRONTEND: noninteractive
  when: "'remove_mlnx_ofed' in _rdma_run.todo"
  changed_when: true
