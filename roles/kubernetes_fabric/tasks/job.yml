---
# `create` fails on a job of this name, which is then someone else's and is not deleted.
- name: Submit {{ _kubernetes_fabric_job }}
  ansible.builtin.command:
    argv: "{{ _kubernetes_fabric_kubectl + ['create', '--filename', _kubernetes_fabric_output.directory ~ '/jobs/' ~ _kubernetes_fabric_job ~ '.yaml'] }}"
  changed_when: true

- name: Follow the NCCL job to its end
  vars:
    _kubernetes_fabric_there: "{{ _kubernetes_fabric_kubectl + ['--namespace', _kubernetes_fabric_settings.kubernetes_fabric_namespace] }}"
  block:
    - name: Wait for the NCCL job to end
      ansible.builtin.command:
        argv: "{{ _kubernetes_fabric_there + ['get', 'mpijob', _kubernetes_fabric_job, '--output=jsonpath={.status.conditions[*].type}'] }}"
      register: _kubernetes_fabric_status
      until: _kubernetes_fabric_status.stdout is search('Succeeded|Failed')
      retries: "{{ _kubernetes_fabric_settings.kubernetes_fabric_timeout // 5 + 1 }}"
      delay: 5
      changed_when: false
      ignore_errors: true

    - name: Read the NCCL job's log
      ansible.builtin.command:
        argv: "{{ _kubernetes_fabric_there + ['logs', 'job/' ~ _kubernetes_fabric_job ~ '-launcher'] }}"
      register: _kubernetes_fabric_log
      changed_when: false
      failed_when: false

    - name: Judge the NCCL job's log
      gpufabric.rdma.rdma_kubernetes:
        hosts: "{{ ansible_play_batch }}"
        job: "{{ _kubernetes_fabric_job }}"
        log: "{{ _kubernetes_fabric_log.stdout }}\n{{ _kubernetes_fabric_log.stderr }}"
      register: _kubernetes_fabric_verdict

    - name: Record that the NCCL job failed
      ansible.builtin.set_fact:
        _kubernetes_fabric_failures: "{{ _kubernetes_fabric_failures }}{{ _kubernetes_fabric_job }}: {{ _kubernetes_fabric_cause }} "
      vars:
        _kubernetes_fabric_cause: >-
          {{ 'it did not end within kubernetes_fabric_timeout.' if _kubernetes_fabric_status is failed
             else _kubernetes_fabric_verdict.failure or ('it failed.' if 'Failed' in _kubernetes_fabric_status.stdout else '') }}
      when: _kubernetes_fabric_cause | length > 0
  always:
    - name: Delete the NCCL job
      ansible.builtin.command:
        argv: "{{ [_kubernetes_fabric_there, 'delete', 'mpijob', _kubernetes_fabric_job, '--ignore-not-found'] | flatten }}"
      changed_when: true
