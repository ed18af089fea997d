---
# Several hosts: the canary, busy hosts, draining and a mirror that wants a password.
provisioner:
  env:
    LAB_KIND: container
scenario:
  test_sequence: [verify]
