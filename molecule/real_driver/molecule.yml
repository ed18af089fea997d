---
# NVIDIA's real driver source, from Debian's non-free archive, built before OFED.
provisioner:
  env:
    LAB_KIND: container
scenario:
  test_sequence: [create, verify, destroy]
