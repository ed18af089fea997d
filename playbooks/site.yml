---
- name: Require a host
  ansible.builtin.import_playbook: parts/require_hosts.yml

- name: Check the variables
  ansible.builtin.import_playbook: parts/enrol.yml
  vars:
    _rdma_writes_reports: true

- name: Read every host before any changes, and verify those that need no change
  hosts: "{{ rdma_hosts | default('gpu_nodes', true) }}"
  gather_facts: false
  become: true
  strategy: linear
  ignore_unreachable: true
  vars:
    _rdma_reuse_facts: true
  tasks:
    - name: Forget any earlier run in this playbook
      ansible.builtin.set_fact:
        _rdma_run: {}
        _rdma_failure: null
        _rdma_verdict: {}
        _rdma_skipped: true
      tags: [always]

    - name: Read the host
      gpufabric.rdma.rdma_step:
        step: read
      register: _rdma_run
      failed_when: false  # the survey tries again, and fails with the cause
      ignore_errors: true  # as when a connection variable cannot be templated
      tags: [always]

    - name: Count the versions that the hosts run, for those that are new
      gpufabric.rdma.rdma_roll:
        task: peers
      run_once: true
      delegate_to: localhost
      register: _rdma_peers
      tags: [always]

    - name: Survey the host
      block:
        - name: Run the preflight checks, and see whether the host has pending changes
          gpufabric.rdma.rdma_step:
            step: site_survey
            reuse_facts: true
          register: _rdma_run
          tags: [always]

        - name: Make a signing key for Secure Boot, and stop until it is enrolled
          ansible.builtin.include_role:
            name: gpufabric.rdma.rdma
            tasks_from: signing_key
            apply:
              tags: [preflight]
          when: "'make_signing_key' in _rdma_run.todo"
          tags: [preflight]

        - name: Verify a host that needs no change
          ansible.builtin.include_tasks: parts/converged.yml
          when: _rdma_run.changes == 'nothing'
          tags: [always]
      rescue:
        - name: Record the failure
          gpufabric.rdma.rdma_roll:
            task: failure
          register: _rdma_failure
          tags: [always]

    - name: Order the hosts that have pending changes
      gpufabric.rdma.rdma_roll:
        task: order
      run_once: true
      delegate_to: localhost
      register: _rdma_roll
      tags: [always]

- name: Provision a canary, and go on to the next until one has changed and passed
  hosts: >-
    {{ _rdma_schedule.hosts or '!all' }}
  serial: "{{ _rdma_schedule.first_batch }}"
  gather_facts: false
  become: true
  ignore_unreachable: true
  vars_files: [parts/roll_variables.yml]
  vars:
    _rdma_needs_canary: true
  tasks:
    - name: Begin the turn
      ansible.builtin.import_tasks: parts/begin_turn.yml

    - name: Provision the host
      ansible.builtin.import_tasks: parts/provision.yml

    - name: End the turn
      ansible.builtin.import_tasks: parts/end_turn.yml

- name: Provision the other hosts, a batch at a time
  hosts: >-
    {{ _rdma_schedule.hosts | reject('in', groups.gpufabric_tried | default([])) | list or '!all' }}
  serial: "{{ _rdma_schedule.later_batches }}"
  gather_facts: false
  become: true
  ignore_unreachable: true
  vars_files: [parts/roll_variables.yml]
  vars:
    _rdma_needs_canary: false
  tasks:
    - name: Begin the turn
      ansible.builtin.import_tasks: parts/begin_turn.yml

    - name: Provision the host
      ansible.builtin.import_tasks: parts/provision.yml

    - name: End the turn
      ansible.builtin.import_tasks: parts/end_turn.yml

- name: Compare the hosts, report, and fail those with errors
  hosts: "{{ rdma_hosts | default('gpu_nodes', true) }}"
  gather_facts: false
  strategy: linear
  tags: [always]
  tasks:
    - name: Report
      ansible.builtin.import_role:
        name: gpufabric.rdma.verify
        tasks_from: report
