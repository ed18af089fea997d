---
- name: Write the switches' configuration, touching none of them
  hosts: localhost
  gather_facts: false
  roles:
    - gpufabric.rdma.switch_fabric
