---
# Each is described in meta/argument_specs.yml.
host_command_install: null
host_command_at_boot: true
