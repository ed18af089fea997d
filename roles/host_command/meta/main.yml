---
galaxy_info:
  author: The gpufabric.rdma maintainers
  description: Install the gpufabric command, and run it at boot
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
