---
- name: Verify the hosts, changing nothing on them
  hosts: "{{ rdma_hosts | default('gpu_nodes', true) }}"
  gather_facts: false
  become: "{{ rdma_sysroot | default('/', true) == '/' }}"
  # The reports are the point, also under --check.
  check_mode: false
  roles:
    - gpufabric.rdma.verify
