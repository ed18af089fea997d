---
- name: Write the switches' configuration files, without connecting to a switch
  hosts: localhost
  gather_facts: false
  roles:
    - gpufabric.rdma.switch_fabric
