---
- name: Measure the rails
  ansible.builtin.import_tasks: measure.yml
  tags: [benchmark]

- name: Give the benchmark's result
  tags: [benchmark]
  when: not _benchmark_host.check_mode | default(false)
  block:
    - name: Set benchmark_result
      ansible.builtin.set_fact:
        benchmark_result:
          changed: false
          deferred: "{{ _benchmark_host.endpoints.busy | default('') }}"
          reboot_owed: "{{ _benchmark_host.reboot_owed | default('') }}"
          ports: "{{ _benchmark_host.endpoints.rails | default([]) | map(attribute='name') | list }}"
          passed: "{{ inventory_hostname not in _benchmark_round.failures and not _benchmark_host.endpoints.busy | default('') }}"

    - name: Fail the hosts that have errors
      ansible.builtin.fail:
        msg: "{{ _benchmark_round.failures[inventory_hostname] }}"
      when: inventory_hostname in _benchmark_round.failures
