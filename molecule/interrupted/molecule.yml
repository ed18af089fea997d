---
# A run that is killed after each change ends like one that was not.
provisioner:
  env:
    LAB_KIND: container
  playbooks:
    converge: ../common/site.yml
scenario:
  test_sequence: [create, converge, verify, destroy]
