---
# The role alone repairs AMD's driver that was built before OFED, and then changes its release.
provisioner:
  env:
    LAB_KIND: container
scenario:
  test_sequence: [create, prepare, check, converge, idempotence, verify, destroy]
