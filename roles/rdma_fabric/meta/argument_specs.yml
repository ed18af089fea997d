---
argument_specs:
  main:
    short_description: The RDMA half of the chain, in stages
    description: Run it with C(rdma_stage=ofed), then any driver role, then with C(rdma_stage=peermem).
    options:
      rdma_stage:
        description: C(ofed); C(peermem), with nccl.conf and verification; or C(all), for a host that has its driver.
        type: raw
        default: all
