---
- name: Fail the hosts that have errors, and then print the summary
  when: _rdma_report.failures | length > 0
  block:
    - name: Fail the hosts that have errors
      ansible.builtin.fail:
        msg: "{{ _rdma_report.failures[inventory_hostname] }}"
      when: inventory_hostname in _rdma_report.failures
  always:
    - name: Print the summary
      gpufabric.rdma.rdma_report:
        kind: summary
      run_once: true  # noqa: run-once[task] (under the free strategy it is merely repeated)
      delegate_to: localhost
      become: false
