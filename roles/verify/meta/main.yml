---
galaxy_info:
  author: The gpufabric.rdma maintainers
  description: Check the host and write its report
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
