---
# Each is described in meta/argument_specs.yml.
host_tuning_memlock: true
host_tuning_acs: false
host_tuning_iommu_passthrough: false
