---
- name: Require a host
  ansible.builtin.import_playbook: parts/require_hosts.yml

- name: Read every host before any changes, and verify those that need no change
  hosts: "{{ rdma_hosts | default('gpu_nodes', true) }}"
  gather_facts: false
  become: true
  strategy: linear
  ignore_unreachable: true
  tags: [always]
  tasks:
    - name: Check the variables, read each host, and compare the hosts
      ansible.builtin.import_tasks: parts/triage.yml

    # A play's `hosts` sees no variable of its own hosts, but it can read localhost's.
    - name: List the hosts that may need a change
      ansible.builtin.set_fact:
        _rdma_to_survey: "{{ _rdma_peers.unverified }}"
      run_once: true
      delegate_to: localhost
      delegate_facts: true

- name: Run the preflight checks on the hosts that may need a change
  hosts: >-
    {{ hostvars.localhost._rdma_to_survey | default('!all', true) }}
  gather_facts: false
  become: true
  strategy: linear
  ignore_unreachable: true
  tags: [always]
  tasks:
    - name: Survey the host
      block:
        - name: Run the preflight checks, and see what changes are pending
          gpufabric.rdma.rdma_survey:
            of: site
            reuse_facts: true
          register: _rdma_run

        - name: Make the signing key that Secure Boot needs, and stop until it is enrolled
          ansible.builtin.include_role:
            name: gpufabric.rdma.rdma
            tasks_from: signing_key
          when: "'make_signing_key' in _rdma_run.todo"
      rescue:
        - name: Record the failure
          gpufabric.rdma.rdma_roll:
            task: failure
          register: _rdma_failure

- name: Order the hosts that have pending changes
  hosts: "{{ rdma_hosts | default('gpu_nodes', true) }}"
  gather_facts: false
  strategy: linear
  tasks:
    - name: Say which hosts have passed the preflight checks
      ansible.builtin.debug:
        msg: Preflight found nothing that would stop site on this host.
      when: _rdma_failure is not mapping
      tags: [never, preflight]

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
