---
# The staged form, under its tag, in a play that has a `reboot node` handler of its own.
provisioner:
  env:
    LAB_KIND: vm
  options:
    tags: rdma_fabric,driver,always
  playbooks:
    converge: converge.yml
scenario:
  test_sequence: [create, check, converge, idempotence, verify, destroy]
