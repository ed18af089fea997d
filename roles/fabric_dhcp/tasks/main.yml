---
- name: Serve DHCP on the fabric's VLANs
  ansible.builtin.import_role:
    name: gpufabric.rdma.rdma
    tasks_from: step
  vars:
    _rdma_step: fabric_dhcp
  tags: [fabric_dhcp]
