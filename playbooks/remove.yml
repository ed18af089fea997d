---
- name: Check every host's variables before any host changes
  hosts: "{{ rdma_hosts | default('gpu_nodes', true) }}"
  gather_facts: false
  strategy: linear
  any_errors_fatal: true
  tags: [always]
  tasks:
    - name: Check the variables
      gpufabric.rdma.rdma_settings:
      register: _rdma_variables

- name: Read every host before any changes
  hosts: "{{ rdma_hosts | default('gpu_nodes', true) }}"
  gather_facts: false
  become: true
  strategy: linear
  ignore_unreachable: true
  tasks:
    - name: Forget any earlier run in this playbook
      ansible.builtin.import_tasks: parts/forget.yml

    - name: Survey the host
      tags: [always]
      block:
        - name: Stop if the removal is not confirmed or would not succeed, and see whether there is anything to remove
          gpufabric.rdma.rdma_survey:
            of: remove
          register: _rdma_run

        - name: Set rdma_remove_result on a host that has nothing to remove
          ansible.builtin.set_fact:
            _rdma_skipped: false
            rdma_remove_result: "{{ _rdma_run.result }}"
          when: _rdma_run.changes == 'nothing'
      rescue:
        - name: Record the failure
          gpufabric.rdma.rdma_roll:
            task: failure
          register: _rdma_failure

    - name: Order the hosts that have pending changes
      ansible.builtin.import_tasks: parts/order.yml

- name: Remove the stack from a canary, and go on to the next until one has changed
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

    - name: Remove the stack from the host
      ansible.builtin.import_tasks: parts/remove.yml

    - name: Record the host's outcome for the rolling update
      ansible.builtin.import_tasks: parts/end_turn.yml

- name: Remove the stack from the other hosts, a batch at a time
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

    - name: Remove the stack from the host
      ansible.builtin.import_tasks: parts/remove.yml

    - name: Record the host's outcome for the rolling update
      ansible.builtin.import_tasks: parts/end_turn.yml

- name: Name the hosts that are not done
  hosts: "{{ rdma_hosts | default('gpu_nodes', true) }}"
  gather_facts: false
  tags: [always]
  tasks:
    - name: Name the hosts that have jobs
      ansible.builtin.debug:
        msg: "Deferred: {{ _rdma_run.deferred }}. Run this again when the host is idle."
      when: _rdma_run.deferred | default('') | length > 0

    - name: Name the hosts that the rolling update did not reach
      ansible.builtin.debug:
        msg: The rolling update stopped before this host's turn.
      when: _rdma_skipped | bool and _rdma_failure is not mapping

    - name: Fail the hosts on which the removal failed
      ansible.builtin.fail:
        msg: |-
          {{ _rdma_failure.msg }}
          Correct that, then run `{{ _rdma_failure.again }}` with this run's other options.
      when: _rdma_failure is mapping
