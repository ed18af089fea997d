---
# A stub peermem on a busy host, an owed reboot, and ACS on real config space.
provisioner:
  env:
    LAB_KIND: vm
scenario:
  test_sequence: [create, verify, destroy]
