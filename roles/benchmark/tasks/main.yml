---
- name: Benchmark
  tags: [benchmark]
  when: not ansible_check_mode
  block:
    - name: Describe the rails
      gpufabric.rdma.rdma_benchmark:
      register: _benchmark_host
      failed_when: false

    - name: Set up the first round
      gpufabric.rdma.rdma_benchmark:
        hosts: "{{ ansible_play_batch }}"
      run_once: true  # noqa: run-once[task] (the rounds need every host in step)
      register: _benchmark_round

    - name: Run the rounds
      ansible.builtin.include_tasks: round.yml
      when: _benchmark_round.session.jobs | length > 0

    - name: Fail the hosts that have errors
      ansible.builtin.fail:
        msg: "{{ _benchmark_round.failures[inventory_hostname] }}"
      when: inventory_hostname in _benchmark_round.failures
