---
- name: Trust the DOCA repository's signing key
  ansible.builtin.copy:
    content: "{{ _rdma_run.files[item].content | string }}"
    dest: "{{ item }}"
    mode: "0644"
  loop:
    - /etc/apt/keyrings/gpufabric-doca.asc
    - /etc/pki/rpm-gpg/RPM-GPG-KEY-gpufabric-doca
  when: item in _rdma_run.write

- name: Keep apt from DOCA's DKMS and firmware updater, and from CUDA's firmware tools
  ansible.builtin.template:
    src: "{{ _rdma_run.templates['doca.pref.j2'] }}"
    dest: "{{ item }}"
    mode: "0644"
  loop: [/etc/apt/preferences.d/gpufabric-doca]
  when: item in _rdma_run.write

- name: Give apt the mirror's login
  ansible.builtin.template:
    src: "{{ _rdma_run.templates['doca-auth.conf.j2'] }}"
    dest: "{{ item }}"
    mode: "0600"
  loop: [/etc/apt/auth.conf.d/gpufabric-doca.conf]
  when: item in _rdma_run.write_secretly
  diff: false

- name: Give apt the proxy for the repository's server
  ansible.builtin.template:
    src: "{{ _rdma_run.templates['doca-proxy.conf.j2'] }}"
    dest: "{{ item }}"
    mode: "{{ _rdma_run.files[item].mode }}"
  loop: [/etc/apt/apt.conf.d/90gpufabric-doca]
  when: item in _rdma_run.write_secretly
  diff: false

- name: Add the DOCA repository to apt
  ansible.builtin.template:
    src: "{{ _rdma_run.templates['doca.list.j2'] }}"
    dest: "{{ item }}"
    mode: "0644"
  loop: [/etc/apt/sources.list.d/gpufabric-doca.list]
  when: item in _rdma_run.write

- name: Add the DOCA repository to dnf
  ansible.builtin.template:
    src: "{{ _rdma_run.templates['doca.repo.j2'] }}"
    dest: "{{ item }}"
    mode: "0644"
  loop: [/etc/yum.repos.d/gpufabric-doca.repo]
  when: item in _rdma_run.write

- name: Add the DOCA repository to dnf, as a login or a proxy comes or goes
  ansible.builtin.template:
    src: "{{ _rdma_run.templates['doca.repo.j2'] }}"
    dest: "{{ item }}"
    mode: "{{ _rdma_run.files[item].mode }}"
  loop: [/etc/yum.repos.d/gpufabric-doca.repo]
  when: item in _rdma_run.write_secretly
  diff: false

- name: Remove a repository, a login or a proxy that is no longer wanted
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop:
    - /etc/apt/sources.list.d/gpufabric-doca.list
    - /etc/apt/auth.conf.d/gpufabric-doca.conf
    - /etc/apt/apt.conf.d/90gpufabric-doca
    - /etc/yum.repos.d/gpufabric-doca.repo
    - /etc/apt/preferences.d/gpufabric-doca
    - /etc/apt/keyrings/gpufabric-doca.asc
    - /etc/pki/rpm-gpg/RPM-GPG-KEY-gpufabric-doca
  when: item in _rdma_run.delete
  diff: false
