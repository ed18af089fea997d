---
# Builds the DKMS tree that _rdma_work names.
- name: Check again for running jobs
  ansible.builtin.import_tasks: ../../rdma/tasks/look_for_jobs.yml

- name: Build the kernel modules with DKMS
  block:
    - name: Compile the modules again, because DKMS would reuse its old build
      ansible.builtin.command:
        argv: [dkms, build, --force, -m, "{{ item.module }}", -v, "{{ item.version }}", -k, "{{ item.kernel }}"]
      loop: "{{ _rdma_run.todo[_rdma_work] | default([]) }}"
      loop_control:
        label: "{{ item.label }}"
      when: item.again
      changed_when: true

    - name: Check for jobs that started during the build
      ansible.builtin.include_tasks: ../../rdma/tasks/look_for_jobs.yml
      when: _rdma_run.todo[_rdma_work][0].again | default(false)

    - name: Have DKMS install the modules
      ansible.builtin.command:
        argv: [dkms, install, --force, -m, "{{ item.module }}", -v, "{{ item.version }}", -k, "{{ item.kernel }}"]
      loop: "{{ _rdma_run.todo[_rdma_work] | default([]) }}"
      loop_control:
        label: "{{ item.label }}"
      changed_when: true
  rescue:
    - name: Stop with the cause, and with the compiler's error if there is one
      gpufabric.rdma.rdma_fail:
        failure: "{{ ansible_failed_result }}"

- name: Read the host again after the build
  ansible.builtin.import_tasks: ../../rdma/tasks/read_again.yml
