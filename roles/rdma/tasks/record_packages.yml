---
# package_facts would overwrite a fact of the caller's, and needs a Python library on EL.
- name: List the host's packages before the collection's first install
  ansible.builtin.command:
    argv: "{{ _rdma_list_packages[_rdma_packages.manager] }}"
    expand_argument_vars: false
  when:
    - _rdma_packages.record is not none and _rdma_packages.state == 'present'
    - "'/var/lib/gpufabric/packages-before.json' not in _rdma_run.facts.files"
  register: _rdma_installed
  changed_when: false

- name: Record the packages that the collection asks for, and back up the edited files of those that it purges
  gpufabric.rdma.rdma_files:
    back_up: "{{ _rdma_packages.edited_files }}"
    records:
      /var/lib/gpufabric/packages-before.json: "{{ _rdma_list_before | string if _rdma_installed is not skipped else '' }}"
      /var/lib/gpufabric/packages.json: "{{ (_rdma_packages.record or '') | string }}"
  vars:
    _rdma_list_before: "{{ {'schema': 1, 'packages': _rdma_installed.stdout_lines | sort} | to_nice_json }}\n"
