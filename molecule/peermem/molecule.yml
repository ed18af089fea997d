---
# The role alone repairs a driver that was built before OFED.
provisioner:
  env:
    LAB_KIND: container
scenario:
  test_sequence: [create, prepare, check, converge, idempotence, verify, destroy]
