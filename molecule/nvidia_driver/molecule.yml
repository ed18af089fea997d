---
# The role alone on a bare container, for DMA-BUF, with a version of two parts.
provisioner:
  env:
    LAB_KIND: container
scenario:
  test_sequence: [create, check, converge, idempotence, verify, destroy]
