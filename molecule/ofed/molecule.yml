---
# The role alone on a bare container, with real apt and DKMS.
provisioner:
  env:
    LAB_KIND: container
scenario:
  test_sequence: [create, check, converge, idempotence, verify, destroy]
