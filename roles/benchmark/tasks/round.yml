---
- name: Send traffic as the login user, whose keys and account a launcher needs
  become: false
  when: inventory_hostname in _benchmark_round.session.jobs
  ignore_unreachable: true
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
    - name: Wait for it
      ansible.builtin.wait_for:
        path: "{{ _benchmark_job.results_file }}"
        search_regex: '"(outcomes|failed)"'
        timeout: 3600
      when: _benchmark_job.results_file is defined
      failed_when: false

    - name: Fetch its results
      ansible.builtin.async_status:
        jid: "{{ _benchmark_job.ansible_job_id | default('none') }}"
      register: _benchmark_result
      failed_when: false

    - name: Forget the job
      ansible.builtin.async_status:
        jid: "{{ _benchmark_job.ansible_job_id | default('none') }}"
        mode: cleanup
      failed_when: false

- name: Judge the round, and set up the next
  gpufabric.rdma.rdma_benchmark:
    hosts: "{{ ansible_play_batch }}"
    session: "{{ _benchmark_round.session }}"
  run_once: true  # noqa: run-once[task] (the rounds need every host in step)
  register: _benchmark_round

- name: Run the next round
  ansible.builtin.include_tasks: round.yml
  when: _benchmark_round.session.jobs | length > 0
