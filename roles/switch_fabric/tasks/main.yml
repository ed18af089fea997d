---
- name: Write each switch's configuration
  gpufabric.rdma.rdma_switches:
  run_once: true  # noqa: run-once[task] (under the free strategy it is merely repeated)
  register: switch_fabric_plan
  tags: [switch_fabric]
