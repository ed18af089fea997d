---
- name: Check again for running jobs
  ansible.builtin.import_tasks: ../../rdma/tasks/look_for_jobs.yml

- name: Configure the packages that dpkg left unfinished
  ansible.builtin.command: dpkg --configure --pending
  environment:
    DEBIAN_FRONTEND: noninteractive
  when: _rdma_work in _rdma_run.todo
  changed_when: true
  failed_when: false  # it may fail on the very package that is replaced next

# Until now, what the interrupted run did was only in dpkg's journal, and not in its list of packages.
- name: Read the host again, to find the packages that are only half installed
  ansible.builtin.import_tasks: ../../rdma/tasks/read_again.yml
