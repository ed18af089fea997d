---
# On the controller, so that it does not depend on the first host's connection variables.
- name: Compare the hosts and write their reports
  gpufabric.rdma.rdma_report:
    kind: verify
    hosts: "{{ ansible_play_batch }}"
  run_once: true  # noqa: run-once[task] (under the free strategy it is merely repeated)
  delegate_to: localhost
  become: false
  register: _rdma_report  # noqa: var-naming[no-role-prefix] (the plan playbook shares it)
