---
galaxy_info:
  author: The gpufabric.rdma maintainers
  description: Install and lock the NVIDIA driver
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
