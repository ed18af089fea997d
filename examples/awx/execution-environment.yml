---
# Put the collection's tarball (`make dist`) beside this file, then: ansible-builder build --tag gpufabric-ee
version: 3
images:
  base_image:
    name: quay.io/centos/centos:stream9
dependencies:
  python_interpreter:
    package_system: python3.12
    python_path: /usr/bin/python3.12
  ansible_core:
    package_pip: ansible-core>=2.16
  ansible_runner:
    package_pip: ansible-runner
  system:
    - openssh-clients
  galaxy:
    collections:
      - name: /build/gpufabric-rdma-0.3.0.tar.gz
        type: file
additional_build_files:
  - src: gpufabric-rdma-0.3.0.tar.gz
    dest: collections
additional_build_steps:
  prepend_galaxy:
    - COPY _build/collections/ /build/
