---
galaxy_info:
  author: The gpufabric.rdma maintainers
  description: Burn the firmware images that the operator names
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
