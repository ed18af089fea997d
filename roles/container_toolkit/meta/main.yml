---
galaxy_info:
  author: The gpufabric.rdma maintainers
  description: Install NVIDIA's container toolkit, and configure the runtimes
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
