---
galaxy_info:
  author: The gpufabric.rdma maintainers
  description: Load nvidia_peermem, or check what DMA-BUF needs
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
