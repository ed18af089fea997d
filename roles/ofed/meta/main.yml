---
galaxy_info:
  author: The gpufabric.rdma maintainers
  description: Install DOCA-OFED or the distribution's RDMA stack
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
