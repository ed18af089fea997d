---
- name: Require a host
  ansible.builtin.import_playbook: parts/require_hosts.yml

- name: Check the variables
  ansible.builtin.import_playbook: parts/check_variables.yml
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
      ansible.builtin.import_tasks: parts/forget.yml

    - name: Read the host
      gpufabric.rdma.rdma_survey:
        of: facts
      register: _rdma_run
      failed_when: false  # the survey tries again, and fails with the cause
      ignore_errors: true  # as when a connection variable cannot be templated
      tags: [always]

    - name: Find the versions that the fleet runs, and any address that two hosts are given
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

        # One task for both, as Ansible prints a line for each host that a task skips.
        - name: Verify a host that needs no change, or make the signing key that Secure Boot needs
          ansible.builtin.include_tasks:
            file: parts/{{ 'converged' if _rdma_run.changes == 'nothing' else 'signing_key' }}.yml
          when: _rdma_run.changes == 'nothing' or 'make_signing_key' in _rdma_run.todo
          tags: [always]

        - name: Say that the host has passed the preflight checks
          ansible.builtin.debug:
            msg: Preflight found nothing that would stop site on this host.
          tags: [never, preflight]
      rescue:
        - name: Record the failure
          gpufabric.rdma.rdma_roll:
            task: failure
          register: _rdma_failure
          tags: [always]

    - name: Order the hosts that have pending changes
      ansible.builtin.import_tasks: parts/order.yml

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
    {{ _rdma_schedule.hosts | reject('in', _rdma_tried) | list or '!all' }}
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
    - name: Compare the hosts and write the reports
      ansible.builtin.import_role:
        name: gpufabric.rdma.verify
        tasks_from: write

    - name: End the play if no host failed
      ansible.builtin.meta: end_play
      when: _rdma_report.failures | length == 0

    - name: Fail the hosts that have errors
      ansible.builtin.import_role:
        name: gpufabric.rdma.verify
        tasks_from: fail
