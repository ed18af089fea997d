---
- name: Describe the host
  gpufabric.rdma.rdma_kubernetes:
  register: _kubernetes_fabric_host
  failed_when: false
  tags: [kubernetes_fabric]

- name: Write the manifests
  gpufabric.rdma.rdma_kubernetes:
    hosts: "{{ ansible_play_batch }}"
  run_once: true  # noqa: run-once[task] (under the free strategy it is merely repeated)
  register: _kubernetes_fabric_output
  tags: [kubernetes_fabric]

- name: Apply the manifests and run the NCCL jobs, on request
  run_once: true  # noqa: run-once[task] (there is one cluster)
  delegate_to: localhost
  become: false
  no_log: "{{ _kubernetes_fabric_output.has_secrets | default(false) }}"
  tags: [kubernetes_fabric]
  vars:
    ansible_become: false
    _kubernetes_fabric_settings: "{{ _kubernetes_fabric_output.settings }}"
    _kubernetes_fabric_kubectl: "{{ _kubernetes_fabric_settings.kubernetes_fabric_kubectl }}"
    # On the server's side, so that another owner's fields are kept, and a clash with them is refused.
    _kubernetes_fabric_manifests: [--server-side, --field-manager=gpufabric, --kustomize, "{{ _kubernetes_fabric_output.directory }}"]
  block:
    - name: Compare the manifests with the cluster
      ansible.builtin.command:
        argv: "{{ _kubernetes_fabric_kubectl + ['diff'] + _kubernetes_fabric_manifests }}"
      when: _kubernetes_fabric_settings.kubernetes_fabric_apply
      register: _kubernetes_fabric_diff
      check_mode: false
      changed_when: _kubernetes_fabric_diff.rc == 1
      failed_when: _kubernetes_fabric_diff.rc != 0 and not (_kubernetes_fabric_diff.rc == 1 and _kubernetes_fabric_diff.stdout | length > 0)

    - name: Apply the manifests
      ansible.builtin.command:
        argv: "{{ _kubernetes_fabric_kubectl + ['apply', '--validate=strict'] + _kubernetes_fabric_manifests }}"
      when: _kubernetes_fabric_diff.rc | default(0) == 1
      changed_when: true

    - name: Run the NCCL jobs
      when: _kubernetes_fabric_settings.kubernetes_fabric_run_job and not _kubernetes_fabric_output.check_mode
      block:
        - name: Clear the verdicts of earlier NCCL jobs
          ansible.builtin.set_fact:
            _kubernetes_fabric_failures: ""

        - name: Run each NCCL job in turn
          ansible.builtin.include_tasks: job.yml
          loop: "{{ _kubernetes_fabric_output.jobs }}"
          loop_control:
            loop_var: _kubernetes_fabric_job

        - name: Fail if an NCCL job failed
          ansible.builtin.fail:
            msg: "{{ _kubernetes_fabric_failures }}"
          when: _kubernetes_fabric_failures | length > 0

- name: Set kubernetes_fabric_result
  ansible.builtin.set_fact:
    kubernetes_fabric_result:
      changed: "{{ _kubernetes_fabric_diff is changed }}"
      ports: "{{ _kubernetes_fabric_host.shape.rails | map(attribute='port') | list }}"
      directory: "{{ _kubernetes_fabric_output.directory }}"
  tags: [kubernetes_fabric]
