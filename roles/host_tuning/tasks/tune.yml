---
- name: Drain the host, or defer it if it has jobs
  ansible.builtin.import_tasks: ../../rdma/tasks/begin.yml

- name: Disable the units for ACS and the CPU governor that are no longer wanted
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    enabled: false
  environment: "{{ _rdma_systemd_environment }}"
  loop: [gpufabric-acs, gpufabric-governor]
  when: item in _rdma_run.services and not _rdma_run.services[item].enabled

- name: Write or delete the files for locked memory, the IOMMU, IBGDA, ACS and the kernel's settings
  gpufabric.rdma.rdma_files:

- name: Have the kernel take the settings for NUMA balancing and the neighbour table
  ansible.builtin.command:
    argv: "{{ item.argv }}"
  loop: "{{ _rdma_run.todo.load_sysctls | default([]) }}"
  loop_control:
    label: "{{ item.argv | join(' ') }}"
  changed_when: true

- name: Write GRUB's configuration
  ansible.builtin.command: update-grub
  when: "'update_grub' in _rdma_run.todo"
  changed_when: true

- name: Add IOMMU passthrough to each kernel's boot entry
  ansible.builtin.command:
    argv: [grubby, --update-kernel=ALL, "--args={{ item.subject }}"]
  loop: "{{ _rdma_run.todo.grubby | default([]) }}"
  loop_control:
    label: "{{ item.subject }}"
  changed_when: true

- name: Delete the managed GRUB defaults once they are empty
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: [/etc/default/grub.d/gpufabric.cfg]
  when: "'remove_grub_defaults' in _rdma_run.todo"

- name: Remove the IBGDA options from each initramfs
  ansible.builtin.command:
    argv: "{{ item.argv }}"
  loop: "{{ _rdma_run.todo.initramfs | default([]) }}"
  loop_control:
    label: "{{ item.argv | join(' ') }}"
  changed_when: true

- name: Delete the file of IBGDA options once it is empty
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: [/etc/modprobe.d/gpufabric-ibgda.conf]
  when: "'remove_ibgda' in _rdma_run.todo"

- name: Install setpci
  ansible.builtin.include_tasks: ../../rdma/tasks/packages.yml
  vars:
    _rdma_work: pciutils
  when: _rdma_work in _rdma_run.todo

- name: Read the host again, to find the new units
  ansible.builtin.include_tasks: ../../rdma/tasks/read_again.yml
  when: "'pciutils' in _rdma_run.todo or _rdma_run.files | selectattr('path', 'search', 'gpufabric-(acs|governor)') is any"

- name: Turn ACS redirect off and set the CPU governor, now and at each boot
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    enabled: "{{ _rdma_run.services[item].enabled }}"
    state: "{{ _rdma_run.services[item].state or omit }}"
    daemon_reload: "{{ _rdma_run.facts.os.systemd }}"
  environment: "{{ _rdma_systemd_environment }}"
  loop: [gpufabric-acs, gpufabric-governor]
  when: item in _rdma_run.services

- name: Confirm that no change is still pending
  ansible.builtin.import_tasks: ../../rdma/tasks/confirm.yml

- name: Request a new initramfs and a reboot, if they are required
  ansible.builtin.import_tasks: ../../rdma/tasks/request_reboot.yml
