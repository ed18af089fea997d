---
# The EL path: real dnf and rpm on Debian, dressed as EL 9, against stand-in repositories.
provisioner:
  env:
    LAB_KIND: container
scenario:
  test_sequence: [create, verify, destroy]
