---
galaxy_info:
  author: The gpufabric.rdma maintainers
  description: Hold the kernel, or upgrade it
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
