---
galaxy_info:
  author: The gpufabric.rdma maintainers
  description: Give the rails their names, addresses and routes
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
