---
- name: Record the host's packages before the collection's first install
  when: _rdma_packages.state == 'present' and '/var/lib/gpufabric/packages-before.json' not in _rdma_run.facts.files
  block:
    - name: Make the state directory
      ansible.builtin.file:
        path: /var/lib/gpufabric
        state: directory
        mode: "0755"
      when: "'/var/lib/gpufabric' not in _rdma_run.facts.directories"

    # package_facts would overwrite a fact of the caller's, and needs a Python library on EL.
    - name: List the installed packages
      ansible.builtin.command:
        argv: "{{ _rdma_list_packages[_rdma_packages.manager] }}"
        expand_argument_vars: false
      register: _rdma_installed
      changed_when: false

    - name: Write the list of packages that the host had
      ansible.builtin.copy:
        content: "{{ {'schema': 1, 'packages': _rdma_installed.stdout_lines | sort} | to_nice_json }}\n"
        dest: /var/lib/gpufabric/packages-before.json
        mode: "0644"
      diff: false

- name: Record the packages that the collection asks for
  ansible.builtin.copy:
    content: "{{ _rdma_packages.record | string }}"
    dest: /var/lib/gpufabric/packages.json
    mode: "0644"
