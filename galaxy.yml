---
namespace: gpufabric
name: rdma
version: 0.3.0
readme: README.md
authors:
  - The gpufabric.rdma maintainers
description: Takes a GPU server from a bare OS to verified GPUDirect RDMA, with an nccl.conf chosen from its own hardware.
license:
  - GPL-3.0-or-later
tags: [infrastructure, linux, networking, gpu, rdma, infiniband, roce, nccl, nvidia]
dependencies:
  community.general: ">=8.0.0"
build_ignore:
  - ".*"
  - "*/__pycache__"
  - "*.tar.gz"
  - Makefile
  - ansible.cfg
  - molecule
  - pyproject.toml
  - rdma-output
  - requirements
  - tests
  - tools
