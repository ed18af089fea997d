---
# Life after the first run: new kernels, new versions and a build that fails.
provisioner:
  env:
    LAB_KIND: container
  playbooks:
    converge: ../common/site.yml
scenario:
  test_sequence: [create, converge, verify, destroy]
