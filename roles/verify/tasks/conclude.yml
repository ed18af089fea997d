---
- name: Set verify_result
  ansible.builtin.set_fact:
    verify_result:
      changed: false
      deferred: "{{ _verify_findings | selectattr('id', 'eq', 'deferred') | map(attribute='message') | join(' ') }}"
      reboot_owed: "{{ _verify_findings | selectattr('id', 'eq', 'reboot_pending') | map(attribute='message') | join(' ') }}"
      ports: "{{ _rdma_verdict.summary.rails | default([]) | map(attribute='name') | list }}"
      passed: "{{ _rdma_verdict.passed | default(false) }}"
      findings: "{{ _verify_findings }}"
  vars:
    _verify_findings: "{{ _rdma_verdict.findings | default([]) }}"
  tags: [verify]

- name: Write the reports, and fail the hosts that have errors
  ansible.builtin.import_tasks: report.yml
  tags: [verify]
