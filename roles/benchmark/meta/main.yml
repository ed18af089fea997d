---
galaxy_info:
  author: The gpufabric.rdma maintainers
  description: Prove that data moves on every rail
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
