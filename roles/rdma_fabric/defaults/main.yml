---
# Each is described in meta/argument_specs.yml.
rdma_stage: all  # noqa: var-naming[no-role-prefix]
