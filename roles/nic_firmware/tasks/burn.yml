---
- name: Drain the host, or defer it if it has jobs
  ansible.builtin.import_tasks: ../../rdma/tasks/begin.yml

# A task for each card, because a loop over one task would go on to the next card after a failure.
- name: Burn each card in turn
  ansible.builtin.include_tasks: burn_card.yml
  loop: "{{ _rdma_run.todo.burn | default([]) }}"
  loop_control:
    loop_var: _nic_firmware_burn
    label: "{{ _nic_firmware_burn.argv | join(' ') }}"

- name: Record the images and the burned cards
  gpufabric.rdma.rdma_files:

- name: Confirm that no change is still pending
  ansible.builtin.import_tasks: ../../rdma/tasks/confirm.yml

- name: Request the reboot that starts the new firmware
  ansible.builtin.import_tasks: ../../rdma/tasks/request_reboot.yml
