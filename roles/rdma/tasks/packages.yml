---
# Installs or removes the set of packages that _rdma_work names.
- name: Check again for running jobs
  ansible.builtin.import_tasks: ../../rdma/tasks/look_for_jobs.yml

- name: Record the packages that the collection installs, for the remove playbook
  ansible.builtin.include_tasks: ../../rdma/tasks/record_packages.yml
  vars:
    _rdma_packages: "{{ _rdma_run.todo[_rdma_work][0] }}"
  when: _rdma_work in _rdma_run.todo and (_rdma_packages.record or _rdma_packages.edited_files) | length > 0

- name: Change the packages
  block:
    - name: Clear up after an install that was cut short
      ansible.builtin.include_tasks: ../../rdma/tasks/clear_up.yml
      vars:
        _rdma_packages: "{{ _rdma_run.todo[_rdma_work][0] }}"
      when: _rdma_work in _rdma_run.todo and (_rdma_packages.remnants | length > 0 or _rdma_packages.clears_up)

    - name: Have apt change packages
      ansible.builtin.apt:
        name: "{{ item.specs }}"
        state: "{{ 'fixed' if item.remnants and item.state == 'present' else item.state }}"
        update_cache: "{{ item.state == 'present' }}"
        purge: "{{ item.purge }}"
        allow_downgrade: true
        lock_timeout: "{{ _rdma_run.settings.rdma_package_timeout }}"
        # No package may restart the RDMA stack under the connection, or start a service in an image.
        policy_rc_d: 101
      environment:
        NEEDRESTART_SUSPEND: "1"  # it restarts services after each apt run, and ignores policy-rc.d
      loop: "{{ _rdma_run.todo[_rdma_work] | default([]) }}"
      loop_control:
        label: "{{ item.label }}"
      when: item.manager == 'apt'
      register: _rdma_apt
      until: _rdma_apt is succeeded or _rdma_apt.msg | default('') is not search(_rdma_transient_error_pattern)
      retries: "{{ _rdma_run.settings.rdma_package_timeout // 30 + 1 }}"
      delay: 15

    - name: Have dnf change packages
      ansible.builtin.dnf:
        name: "{{ item.specs }}"
        state: "{{ item.state }}"
        update_cache: "{{ item.state == 'present' }}"
        allow_downgrade: true
        allowerasing: "{{ item.replaces }}"
        lock_timeout: "{{ _rdma_run.settings.rdma_package_timeout }}"
        use_backend: dnf4
      loop: "{{ _rdma_run.todo[_rdma_work] | default([]) }}"
      loop_control:
        label: "{{ item.label }}"
      when: item.manager == 'dnf'
      register: _rdma_dnf
      until: _rdma_dnf is succeeded or _rdma_dnf.msg | default('') is not search(_rdma_transient_error_pattern)
      retries: "{{ _rdma_run.settings.rdma_package_timeout // 30 + 1 }}"
      delay: 15
  rescue:
    - name: Stop with the cause, and with the compiler's error if there is one
      gpufabric.rdma.rdma_fail:
        failure: "{{ ansible_failed_result }}"

- name: Show the packages that were removed
  ansible.builtin.debug:
    msg: "{{ _rdma_removed }}"
  vars:
    _rdma_apt_lines: "{{ _rdma_apt.results | default([]) | map(attribute='stdout_lines', default=[]) | flatten }}"
    _rdma_dnf_lines: "{{ _rdma_dnf.results | default([]) | map(attribute='results', default=[]) | flatten }}"
    _rdma_removed: "{{ (_rdma_apt_lines + _rdma_dnf_lines) | select('match', 'Removing |Removed: ') | list }}"
  when: _rdma_removed | length > 0
