---
galaxy_info:
  author: The gpufabric.rdma maintainers
  description: Write the manifests that hand the rails to pods
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
