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

- name: Keep apt to the distribution's DKMS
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

- name: Add the DOCA repository to dnf, as the mirror's login comes or goes
  ansible.builtin.template:
    src: "{{ _rdma_run.templates['doca.repo.j2'] }}"
    dest: "{{ item }}"
    mode: "{{ _rdma_run.files[item].mode }}"
  loop: [/etc/yum.repos.d/gpufabric-doca.repo]
  when: item in _rdma_run.write_secretly
  diff: false

- name: Remove a repository or a login that is no longer wanted
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop:
    - /etc/apt/sources.list.d/gpufabric-doca.list
    - /etc/apt/auth.conf.d/gpufabric-doca.conf
    - /etc/yum.repos.d/gpufabric-doca.repo
  when: item in _rdma_run.delete
  diff: false
