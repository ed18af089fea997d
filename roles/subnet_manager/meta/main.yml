---
galaxy_info:
  author: The gpufabric.rdma maintainers
  description: Serve DHCP on the fabric's VLANs
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
