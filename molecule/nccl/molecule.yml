---
# The role alone, over a file that someone wrote by hand.
provisioner:
  env:
    LAB_KIND: container
scenario:
  test_sequence: [create, prepare, check, converge, idempotence, verify, destroy]
