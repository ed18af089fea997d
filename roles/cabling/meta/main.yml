---
galaxy_info:
  author: The gpufabric.rdma maintainers
  description: Let a host and its switches name each other
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
