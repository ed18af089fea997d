---
# A real kernel, Soft-RoCE rails, a real reboot and real modprobe.
provisioner:
  env:
    LAB_KIND: vm
  playbooks:
    converge: ../common/site.yml
scenario:
  test_sequence: [create, converge, idempotence, verify, destroy]
