---
- name: Require a host
  ansible.builtin.import_playbook: parts/require_hosts.yml

- name: Test the hosts against the acceptance criteria, changing no configuration
  hosts: "{{ rdma_hosts | default('gpu_nodes', true) }}"
  gather_facts: false
  become: true
  strategy: linear
  vars:
    _benchmark_usual_soak_minutes: 10
  tasks:
    - name: Refuse check mode, in which no traffic would be sent
      ansible.builtin.fail:
        msg: accept changes no configuration, and has nothing to preview. Run it without --check.
      when: ansible_check_mode
      run_once: true

    - name: Verify the host strictly, run the self-test, and read its links and parts
      gpufabric.rdma.rdma_accept:
        stage: before
      register: _rdma_verdict
      failed_when: false
      ignore_errors: true  # as when a connection variable cannot be templated

    - name: Compare the hosts and write their reports
      ansible.builtin.import_role:
        name: gpufabric.rdma.verify
        tasks_from: write

    - name: Write the list of parts, and a page that stands if the run is interrupted
      gpufabric.rdma.rdma_acceptance_report:
        soak_minutes: "{{ _benchmark_usual_soak_minutes }}"
      run_once: true
      delegate_to: localhost
      become: false
      register: _rdma_acceptance

    - name: Measure the rails and NCCL, and run the soak
      ansible.builtin.import_role:
        name: gpufabric.rdma.benchmark
        tasks_from: measure

    - name: Read the error counters again
      gpufabric.rdma.rdma_accept:
        stage: after
      when: _rdma_verdict.busy | default('unread') == ''
      register: _rdma_after_soak
      failed_when: false

    - name: Judge the hosts, and write the page
      gpufabric.rdma.rdma_acceptance_report:
        soak_minutes: "{{ _benchmark_usual_soak_minutes }}"
        started: "{{ _rdma_acceptance.started }}"
      run_once: true
      delegate_to: localhost
      become: false
      register: _rdma_report

    - name: Fail the hosts that are not accepted
      ansible.builtin.import_role:
        name: gpufabric.rdma.verify
        tasks_from: fail
