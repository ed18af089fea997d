---
# Real apt and DKMS against the stand-in repositories, for a kernel that is not running.
provisioner:
  env:
    LAB_KIND: container
  playbooks:
    converge: ../common/site.yml
scenario:
  test_sequence: [create, check, converge, idempotence, verify, destroy]
