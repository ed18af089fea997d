---
argument_specs:
  main:
    short_description: Install DOCA-OFED or the distribution's RDMA stack
    description: It also installs the kernel's headers, and asks for the reboot that a new OFED needs.
    options:
      doca_ofed_package:
        description: The profile package. C(name=version) pins it, and names the release as well.
        type: raw
        default: doca-ofed
      ofed_source:
        description: >-
          C(nvidia) (its repository or a mirror), C(preconfigured) (a repository that the host has), C(inbox) or
          C(existing) (no change). C(auto) is C(nvidia) on a bare host and C(existing) where someone else installed
          OFED.
        type: raw
        default: auto
      ofed_version:
        description: The DOCA release.
        type: raw
        default: "3.2.3"
      ofed_mirror:
        description: A mirror of C(https://linux.mellanox.com/public/repo/doca), with the same layout.
        type: raw
      ofed_repo_url:
        description: The full address of one repository, for a mirror with another layout.
        type: raw
      ofed_key_urls:
        description: The addresses of the signing keys. Unset, NVIDIA's key under C(public_keys/).
        type: raw
        default: []
      ofed_key_fingerprints:
        description: The fingerprints of the keys to trust. Unset, NVIDIA's for apt; on EL you must give it.
        type: raw
        default: []
      ofed_remove_existing:
        description: Whether an old MLNX_OFED may be uninstalled first.
        type: raw
        default: false
