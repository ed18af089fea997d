---
galaxy_info:
  author: The gpufabric.rdma maintainers
  description: Take away what the collection installed and wrote
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
