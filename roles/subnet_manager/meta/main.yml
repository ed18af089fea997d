---
galaxy_info:
  author: The gpufabric.rdma maintainers
  description: Run OpenSM, as a master and standbys, with partitions
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
