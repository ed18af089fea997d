---
# Each is described in meta/argument_specs.yml.
verify_ignore: []
verify_wait: 0
