---
- name: Remove by force what a power cut left of a package  # noqa: command-instead-of-module (no module can)
  ansible.builtin.command:
    argv: "{{ _rdma_remove_by_force[_rdma_packages.manager] + _rdma_packages.remnants }}"
  vars:
    _rdma_remove_by_force:
      apt: [dpkg, --remove, --force-remove-reinstreq, --force-depends]
      dnf: [rpm, --erase, --nodeps]
  environment:
    DEBIAN_FRONTEND: noninteractive
  when: _rdma_packages.remnants | length > 0
  changed_when: true

# While any dependency is unmet, apt installs only the packages that are named, and none that they need.
- name: Have apt install the dependencies that are missing  # noqa: command-instead-of-module (the module needs names)
  ansible.builtin.shell: >-
    apt-get check || { apt-get update && apt-get --yes --fix-broken --no-remove --allow-downgrades
    --option Dpkg::Options::=--force-confold install; }
  environment:
    DEBIAN_FRONTEND: noninteractive
    NEEDRESTART_SUSPEND: "1"
    SYSTEMD_OFFLINE: "1"  # so that no package restarts a service
  when: _rdma_packages.manager == 'apt' and _rdma_packages.state == 'present'
  changed_when: true
  failed_when: false  # the install that follows may succeed all the same, and says why if it does not
