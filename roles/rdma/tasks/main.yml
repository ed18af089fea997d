---
- name: Check the variables
  gpufabric.rdma.rdma_settings:
    driver: false
  register: _rdma_variables
