---
- name: Compare the hosts and write their reports
  gpufabric.rdma.rdma_report:
    kind: verify
    hosts: "{{ ansible_play_batch }}"
  run_once: true  # noqa: run-once[task] (under the free strategy it is merely repeated)
  register: _verify_report

- name: Fail the hosts that have errors
  ansible.builtin.fail:
    msg: "{{ _verify_report.failures[inventory_hostname] }}"
  when: inventory_hostname in _verify_report.failures
