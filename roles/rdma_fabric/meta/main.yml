---
galaxy_info:
  author: The gpufabric.rdma maintainers
  description: The RDMA half of the chain, in stages
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
allow_duplicates: true
