---
# What every scenario shares. A scenario names its kind of host in LAB_KIND.
prerun: false
dependency:
  name: galaxy
  enabled: false
provisioner:
  name: ansible
  env:
    ANSIBLE_COLLECTIONS_PATH: ${MOLECULE_PROJECT_DIRECTORY}/.build
    ANSIBLE_CONNECTION_PLUGINS: ${MOLECULE_PROJECT_DIRECTORY}/tests/lab/connections
    ANSIBLE_PIPELINING: "true"
    ANSIBLE_DISPLAY_SKIPPED_HOSTS: "false"
    ANSIBLE_CALLBACK_RESULT_FORMAT: yaml
    PYTHONPATH: ${MOLECULE_PROJECT_DIRECTORY}/tests
  playbooks:
    create: ../common/create.yml
    destroy: ../common/destroy.yml
verifier:
  name: testinfra
  options:
    v: true
    p: no:cacheprovider
