---
# Each is described in meta/argument_specs.yml.
nvidia_driver_source: auto
nvidia_driver_branch: 580
nvidia_driver_version: null
nvidia_driver_modules: auto
nvidia_driver_mirror: null
nvidia_driver_repo_url: null
nvidia_driver_key_urls: []
nvidia_driver_key_fingerprints: []
nvidia_driver_persistenced: true
nvidia_driver_remove_existing: false
