---
- name: Check for jobs before the trial build
  ansible.builtin.import_tasks: ../../rdma/tasks/look_for_jobs.yml

- name: Compile OFED in a scratch directory, which can take ten minutes
  gpufabric.rdma.rdma_trial_build:
    manager: "{{ item.manager }}"
    package: "{{ item.trial.package }}"
    kernels: "{{ item.trial.kernels }}"
  loop: "{{ _rdma_run.todo.doca | default([]) }}"
  loop_control:
    label: "{{ item.label }}"
  when: item.trial is not none
  register: _ofed_trial
  until: _ofed_trial is succeeded or _ofed_trial.msg | default('') is not search(_rdma_transient_error_pattern)
  retries: "{{ _rdma_run.settings.rdma_package_timeout // 30 + 1 }}"
  delay: 15
