---
- name: Hold the kernel with apt
  ansible.builtin.template:
    src: "{{ _rdma_run.templates['kernel.pref.j2'] }}"
    dest: "{{ item }}"
    mode: "0644"
  loop: [/etc/apt/preferences.d/gpufabric-kernel]
  when: item in _rdma_run.write

- name: Let apt bring new kernels
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: [/etc/apt/preferences.d/gpufabric-kernel]
  when: item in _rdma_run.delete

- name: Hold the kernel with dnf, or lift the hold
  ansible.builtin.template:
    src: "{{ _rdma_run.templates['kernel-versionlock.list.j2'] }}"
    dest: "{{ item }}"
    mode: "0644"
    follow: true
  loop: [/etc/dnf/plugins/versionlock.list]
  when: item in _rdma_run.write

- name: Install dnf's plugin for version locks
  ansible.builtin.include_tasks: ../../rdma/tasks/packages.yml
  vars:
    _rdma_work: versionlock
  when: _rdma_work in _rdma_run.todo
