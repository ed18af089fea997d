---
galaxy_info:
  author: The gpufabric.rdma maintainers
  description: Give each rail SR-IOV virtual functions
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
