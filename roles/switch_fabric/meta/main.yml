---
galaxy_info:
  author: The gpufabric.rdma maintainers
  description: Write the configuration of a BGP-EVPN fabric's switches
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
