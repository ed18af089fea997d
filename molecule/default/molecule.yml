---
# Real apt and DKMS against the stand-in repositories, for a kernel that is not running.
provisioner:
  env:
    LAB_KIND: container
    # Ansible's default. Every other test pipelines.
    ANSIBLE_PIPELINING: "false"
  playbooks:
    converge: ../common/site.yml
scenario:
  test_sequence: [create, check, converge, idempotence, verify, destroy]
