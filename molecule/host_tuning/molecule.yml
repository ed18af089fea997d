---
# The role alone, with its defaults.
provisioner:
  env:
    LAB_KIND: container
scenario:
  test_sequence: [create, check, converge, idempotence, verify, destroy]
