---
- name: Fail the hosts that have errors
  ansible.builtin.fail:
    msg: "{{ _verify_report.failures[inventory_hostname] }}"
  when: inventory_hostname in _verify_report.failures
