---
# Each is described in meta/argument_specs.yml.
doca_ofed_package: doca-ofed  # noqa: var-naming[no-role-prefix]
ofed_source: auto
ofed_version: "3.2.3"
ofed_mirror: null
ofed_repo_url: null
ofed_key_urls: []
ofed_key_fingerprints: []
ofed_remove_existing: false
