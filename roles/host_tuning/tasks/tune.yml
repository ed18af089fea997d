---
- name: Drain the host, or defer it if it has jobs
  ansible.builtin.import_tasks: ../../rdma/tasks/begin.yml

- name: Lift the locked-memory limit of logins
  ansible.builtin.template:
    src: "{{ _rdma_run.templates['memlock-pam.conf.j2'] }}"
    dest: "{{ item }}"
    mode: "0644"
  loop: [/etc/security/limits.d/90-gpufabric.conf]
  when: item in _rdma_run.write

- name: Lift the locked-memory limit of services
  ansible.builtin.template:
    src: "{{ _rdma_run.templates['memlock-systemd.conf.j2'] }}"
    dest: "{{ item }}"
    mode: "0644"
  loop:
    - /etc/systemd/system.conf.d/90-gpufabric.conf
    - /etc/systemd/user.conf.d/90-gpufabric.conf
  when: item in _rdma_run.write

- name: Delete the managed locked-memory limits
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop:
    - /etc/security/limits.d/90-gpufabric.conf
    - /etc/systemd/system.conf.d/90-gpufabric.conf
    - /etc/systemd/user.conf.d/90-gpufabric.conf
  when: item in _rdma_run.delete

- name: Set or clear IOMMU passthrough in GRUB's defaults
  ansible.builtin.template:
    src: "{{ _rdma_run.templates['grub.cfg.j2'] }}"
    dest: "{{ item }}"
    mode: "0644"
  loop: [/etc/default/grub.d/gpufabric.cfg]
  when: item in _rdma_run.write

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

- name: Set or clear the driver's options for IBGDA
  ansible.builtin.template:
    src: "{{ _rdma_run.templates['ibgda.conf.j2'] }}"
    dest: "{{ item }}"
    mode: "0644"
  loop: [/etc/modprobe.d/gpufabric-ibgda.conf]
  when: item in _rdma_run.write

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

- name: Stop turning ACS redirect off at boot
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    enabled: false
  environment: "{{ _rdma_systemd_environment }}"
  loop: [gpufabric-acs]
  when: item in _rdma_run.services and not _rdma_run.services[item].enabled

- name: Delete the unit that turns ACS redirect off
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: [/etc/systemd/system/gpufabric-acs.service]
  when: item in _rdma_run.delete

- name: Write the unit that turns ACS redirect off
  ansible.builtin.template:
    src: "{{ _rdma_run.templates['gpufabric-acs.service.j2'] }}"
    dest: "{{ item }}"
    mode: "0644"
  loop: [/etc/systemd/system/gpufabric-acs.service]
  when: item in _rdma_run.write

- name: Reload systemd
  ansible.builtin.systemd_service:
    daemon_reload: true
  when: _rdma_run.reload_systemd

- name: Install setpci
  ansible.builtin.include_tasks: ../../rdma/tasks/packages.yml
  vars:
    _rdma_work: pciutils
  when: _rdma_work in _rdma_run.todo

- name: Read the host again
  ansible.builtin.import_tasks: ../../rdma/tasks/read_again.yml

- name: Turn ACS redirect off, now and at each boot
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    enabled: "{{ _rdma_run.services[item].enabled }}"
    state: "{{ _rdma_run.services[item].state or omit }}"
    daemon_reload: "{{ _rdma_run.facts.os.systemd }}"
  environment: "{{ _rdma_systemd_environment }}"
  loop: [gpufabric-acs]
  when: item in _rdma_run.services

- name: Confirm that no change is still pending
  ansible.builtin.import_tasks: ../../rdma/tasks/confirm.yml

- name: Request a new initramfs and a reboot, if they are required
  ansible.builtin.import_tasks: ../../rdma/tasks/request_reboot.yml
