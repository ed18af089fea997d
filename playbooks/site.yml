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
      gpufabric.rdma.rdma_survey:
        of: facts
      register: _rdma_run
      failed_when: false  # the survey tries again, and fails with the cause
      ignore_errors: true  # as when a connection variable cannot be templated
      tags: [always]

    - name: Find the versions that the fleet runs, to install them on new hosts
      gpufabric.rdma.rdma_roll:
        task: peers
      run_once: true
      delegate_to: localhost
      register: _rdma_peers
      tags: [always]

    - name: Survey the host
      block:
        - name: Run the preflight checks, and see whether the host has pending changes
          gpufabric.rdma.rdma_survey:
            of: site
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
    - name: Decide whether the host may be changed now
      ansible.builtin.import_tasks: parts/begin_turn.yml

    - name: Provision the host
      ansible.builtin.import_tasks: parts/provision.yml

    - name: Record the host's outcome for the rolling update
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
    - name: Decide whether the host may be changed now
      ansible.builtin.import_tasks: parts/begin_turn.yml

    - name: Provision the host
      ansible.builtin.import_tasks: parts/provision.yml

    - name: Record the host's outcome for the rolling update
      ansible.builtin.import_tasks: parts/end_turn.yml

- name: Compare the hosts, report, and fail those with errors
  hosts: "{{ rdma_hosts | default('gpu_nodes', true) }}"
  gather_facts: false
  strategy: linear
  tags: [always]
  tasks:
    - name: Write the reports, and fail the hosts that have errors
      ansible.builtin.import_role:
        name: gpufabric.rdma.verify
        tasks_from: report
