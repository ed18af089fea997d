---
argument_specs:
  main:
    short_description: Install the gpufabric command, and run it at boot
    description: The command checks the host and writes its nccl.conf without Ansible.
    options:
      host_command_install:
        description: >-
          Whether the host has the command; false removes it. Unset, this role and the image playbook install it,
          and the site playbook only keeps it current where it is.
        type: raw
      host_command_at_boot:
        description: Whether a host that has the command runs C(gpufabric apply) at each boot.
        type: raw
        default: true
