---
# A made-up host with eight MI300X GPUs that have no driver yet, and eight Broadcom RoCE rails.
gpu_nodes:
  hosts:
    mi300x:
      rdma_snapshot: "{{ inventory_dir }}/snapshot.json"
