---
- name: Trust the CUDA repository's signing key
  ansible.builtin.copy:
    content: "{{ _rdma_run.files[item].content | string }}"
    dest: "{{ item }}"
    mode: "0644"
  loop:
    - /etc/apt/keyrings/gpufabric-cuda.asc
    - /etc/pki/rpm-gpg/RPM-GPG-KEY-gpufabric-cuda
  when: item in _rdma_run.write

- name: Pin the driver's version in apt
  ansible.builtin.template:
    src: "{{ _rdma_run.templates['cuda.pref.j2'] }}"
    dest: "{{ item }}"
    mode: "0644"
  loop: [/etc/apt/preferences.d/gpufabric-cuda]
  when: item in _rdma_run.write

- name: Lock the driver's version in dnf, beside the host's other locks
  ansible.builtin.template:
    src: "{{ _rdma_run.templates['versionlock.list.j2'] }}"
    dest: "{{ item }}"
    mode: "0644"
    follow: true
  loop: [/etc/dnf/plugins/versionlock.list]
  when: item in _rdma_run.write

- name: Enable the driver's module stream in dnf
  ansible.builtin.template:
    src: "{{ _rdma_run.templates['nvidia-driver.module.j2'] }}"
    dest: "{{ item }}"
    mode: "0644"
    follow: true
  loop: [/etc/dnf/modules.d/nvidia-driver.module]
  when: item in _rdma_run.write

- name: Give apt the mirror's login
  ansible.builtin.template:
    src: "{{ _rdma_run.templates['cuda-auth.conf.j2'] }}"
    dest: "{{ item }}"
    mode: "0600"
  loop: [/etc/apt/auth.conf.d/gpufabric-cuda.conf]
  when: item in _rdma_run.write_secretly
  diff: false

- name: Give apt the proxy for the repository's server
  ansible.builtin.template:
    src: "{{ _rdma_run.templates['cuda-proxy.conf.j2'] }}"
    dest: "{{ item }}"
    mode: "{{ _rdma_run.files[item].mode }}"
  loop: [/etc/apt/apt.conf.d/90gpufabric-cuda]
  when: item in _rdma_run.write_secretly
  diff: false

- name: Add the CUDA repository to apt
  ansible.builtin.template:
    src: "{{ _rdma_run.templates['cuda.list.j2'] }}"
    dest: "{{ item }}"
    mode: "0644"
  loop: [/etc/apt/sources.list.d/gpufabric-cuda.list]
  when: item in _rdma_run.write

- name: Add the CUDA repository to dnf
  ansible.builtin.template:
    src: "{{ _rdma_run.templates['cuda.repo.j2'] }}"
    dest: "{{ item }}"
    mode: "0644"
  loop: [/etc/yum.repos.d/gpufabric-cuda.repo]
  when: item in _rdma_run.write

- name: Add the CUDA repository to dnf, as a login or a proxy comes or goes
  ansible.builtin.template:
    src: "{{ _rdma_run.templates['cuda.repo.j2'] }}"
    dest: "{{ item }}"
    mode: "{{ _rdma_run.files[item].mode }}"
  loop: [/etc/yum.repos.d/gpufabric-cuda.repo]
  when: item in _rdma_run.write_secretly
  diff: false

- name: Remove a repository, a login or a proxy that is no longer wanted
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop:
    - /etc/apt/sources.list.d/gpufabric-cuda.list
    - /etc/apt/auth.conf.d/gpufabric-cuda.conf
    - /etc/apt/apt.conf.d/90gpufabric-cuda
    - /etc/yum.repos.d/gpufabric-cuda.repo
    - /etc/apt/preferences.d/gpufabric-cuda
    - /etc/apt/keyrings/gpufabric-cuda.asc
    - /etc/pki/rpm-gpg/RPM-GPG-KEY-gpufabric-cuda
  when: item in _rdma_run.delete
  diff: false
