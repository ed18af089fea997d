---
# Image builds over each connection, one image booted on two kinds of host, and ansible-pull.
provisioner:
  env:
    LAB_KIND: vm
scenario:
  test_sequence: [verify]
