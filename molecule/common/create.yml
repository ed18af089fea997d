---
- name: Create the test host
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Start it
      ansible.builtin.command:
        argv: [python, -m, lab, create, "{{ lookup('env', 'LAB_KIND') }}", "gpufabric-{{ lookup('env', 'MOLECULE_SCENARIO_NAME') }}"]
      register: lab
      changed_when: true

    - name: Add it to the inventory
      ansible.builtin.copy:
        src: "{{ lab.stdout }}"
        dest: "{{ lookup('env', 'MOLECULE_INVENTORY_FILE') | dirname }}/lab.json"
        mode: "0644"
