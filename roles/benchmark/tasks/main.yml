---
- name: Describe the rails
  gpufabric.rdma.rdma_benchmark:
  register: _benchmark_host
  failed_when: false
  tags: [benchmark]

- name: Benchmark the rails
  tags: [benchmark]
  when: not _benchmark_host.check_mode | default(false)
  block:
    - name: Set up the first round of the benchmark
      gpufabric.rdma.rdma_benchmark:
        hosts: "{{ ansible_play_batch }}"
      run_once: true  # noqa: run-once[task] (the rounds need every host in step)
      register: _benchmark_round

    - name: Run the rounds of the benchmark
      ansible.builtin.include_tasks: round.yml
      when: _benchmark_round.session.jobs | length > 0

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
