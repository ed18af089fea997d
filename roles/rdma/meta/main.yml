---
galaxy_info:
  author: The gpufabric.rdma maintainers
  description: Shared variables, tasks and handlers
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
