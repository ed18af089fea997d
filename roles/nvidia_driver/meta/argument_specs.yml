---
argument_specs:
  main:
    short_description: Install and lock the NVIDIA driver
    description: It blocks nouveau, and adds fabric manager, nvlsm and IMEX where the hardware needs them.
    options:
      nvidia_driver_source:
        description: >-
          C(nvidia) (its CUDA repository or a mirror), C(preconfigured) (such a repository that the host has),
          C(distribution) or C(existing) (no change). C(auto) is C(nvidia) on a bare host and C(existing) where
          someone else installed a driver.
        type: raw
        default: auto
      nvidia_driver_branch:
        description: The branch. Its newest version is installed and locked, and later runs do not move it.
        type: raw
        default: 580
      nvidia_driver_version:
        description: An exact version, in quotes. It wins over the branch; changing it moves the whole set up or down.
        type: raw
      nvidia_driver_modules:
        description: C(open), C(proprietary), or C(auto), which is open unless the GPUs are older than Turing.
        type: raw
        default: auto
      nvidia_driver_mirror:
        description: A mirror of C(https://developer.download.nvidia.com/compute/cuda/repos), with the same layout.
        type: raw
      nvidia_driver_repo_url:
        description: The full address of one repository, for a mirror with another layout.
        type: raw
      nvidia_driver_key_urls:
        description: The addresses of the signing keys. Unset, NVIDIA's key beside the packages.
        type: raw
        default: []
      nvidia_driver_key_fingerprints:
        description: The fingerprints of the keys to trust. Unset, NVIDIA's; on EL 10 you must give it.
        type: raw
        default: []
      nvidia_driver_persistenced:
        description: Whether to run nvidia-persistenced with persistence mode on.
        type: raw
        default: true
      nvidia_driver_remove_existing:
        description: Whether a driver from NVIDIA's runfile may be uninstalled first.
        type: raw
        default: false
