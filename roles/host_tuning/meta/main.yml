---
galaxy_info:
  author: The gpufabric.rdma maintainers
  description: Tune locked memory, ACS and the IOMMU
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
