---
- name: Destroy the test host
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Stop and delete it
      ansible.builtin.command:
        argv: [python, -m, lab, destroy, "{{ lookup('env', 'LAB_KIND') }}", "gpufabric-{{ lookup('env', 'MOLECULE_SCENARIO_NAME') }}"]
      changed_when: true
