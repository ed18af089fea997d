---
galaxy_info:
  author: The gpufabric.rdma maintainers
  description: Set QoS and firmware on NVIDIA RoCE rails
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
