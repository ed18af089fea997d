---
- name: Write the manifests that hand the rails to Kubernetes
  hosts: "{{ rdma_hosts | default('gpu_nodes', true) }}"
  gather_facts: false
  become: "{{ rdma_sysroot | default('/', true) == '/' }}"
  roles:
    - gpufabric.rdma.kubernetes_fabric
