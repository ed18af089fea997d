---
# A made-up host in the shape of a DGX H100: eight InfiniBand rails, and four Ethernet ports for storage and management.
gpu_nodes:
  hosts:
    hgx-h100:
      rdma_snapshot: "{{ inventory_dir }}/snapshot.json"
