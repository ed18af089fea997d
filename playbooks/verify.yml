---
- name: Verify the hosts, changing nothing on them
  hosts: "{{ rdma_hosts | default('gpu_nodes', true) }}"
  gather_facts: false
  become: "{{ rdma_sysroot | default('/', true) == '/' }}"
  # The reports are the point, also under --check.
  check_mode: false
  tags: [verify]
  # By its parts, which spares each host the argument-spec task. The check reads the variables more strictly.
  tasks:
    - name: Check each host
      ansible.builtin.import_role:
        name: gpufabric.rdma.verify
        tasks_from: check

    - name: Report
      ansible.builtin.import_role:
        name: gpufabric.rdma.verify
        tasks_from: report
