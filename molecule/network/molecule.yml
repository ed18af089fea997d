---
# Rails under each real backend, QoS with stand-in tools, and real RDMA traffic between two guests.
provisioner:
  env:
    LAB_KIND: vm
scenario:
  test_sequence: [verify]
