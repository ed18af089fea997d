---
- name: Describe the rails
  gpufabric.rdma.rdma_benchmark:
  register: _benchmark_host
  failed_when: false

- name: Set up the first round of the benchmark
  gpufabric.rdma.rdma_benchmark:
    hosts: "{{ ansible_play_batch }}"
    soak_minutes: "{{ _benchmark_usual_soak_minutes | default(0) }}"
  when: not _benchmark_host.check_mode | default(false)
  run_once: true  # noqa: run-once[task] (the rounds need every host in step)
  register: _benchmark_round

- name: Run the rounds of the benchmark
  ansible.builtin.include_tasks: rounds.yml
  when: _benchmark_round.session.jobs | default([]) | length > 0
