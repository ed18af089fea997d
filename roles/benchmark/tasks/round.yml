---
- name: Send traffic as the login user, whose keys and account a launcher needs
  become: false
  no_log: "{{ _benchmark_round.has_secrets | default(false) }}"
  when: inventory_hostname in _benchmark_round.session.jobs
  # A host that hangs under load gives no result, and the others go on.
  timeout: "{{ _benchmark_round.timeout }}"
  ignore_unreachable: true
  ignore_errors: true  # noqa: ignore-errors (failed_when does not cover a timeout)
  block:
    # In the background, so that more hosts than forks run at once.
    - name: Start this round's {{ _benchmark_round.session.stage }}
      gpufabric.rdma.rdma_traffic:
        jobs: "{{ _benchmark_round.session.jobs[inventory_hostname] }}"
        seconds: "{{ _benchmark_round.session.seconds }}"
        delay: "{{ _benchmark_round.start - now().timestamp() }}"
      async: 3600
      poll: 0
      register: _benchmark_job
      changed_when: false

    # Polling with `until` would print FAILED for each try.
    - name: Wait for the round's commands to end
      ansible.builtin.wait_for:
        path: "{{ _benchmark_job.results_file }}"
        search_regex: '"(outcomes|failed)"'
        timeout: 3600
      when: _benchmark_job.results_file is defined
      register: _benchmark_wait

    - name: Fetch the round's results
      ansible.builtin.async_status:
        jid: "{{ _benchmark_job.ansible_job_id }}"
      when: _benchmark_wait.state is defined
      register: _benchmark_result

    - name: Delete the round's asynchronous job file
      ansible.builtin.async_status:
        jid: "{{ _benchmark_job.ansible_job_id }}"
        mode: cleanup
      when: _benchmark_wait.state is defined

- name: Judge the round, and set up the next
  gpufabric.rdma.rdma_benchmark:
    hosts: "{{ ansible_play_batch }}"
    session: "{{ _benchmark_round.session }}"
  run_once: true  # noqa: run-once[task] (the rounds need every host in step)
  register: _benchmark_round
