---
galaxy_info:
  author: The gpufabric.rdma maintainers
  description: Write nccl.conf from the host's own hardware
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
