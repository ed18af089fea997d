---
galaxy_info:
  author: The gpufabric.rdma maintainers
  description: Give the RoCE rails their addresses and routes
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
