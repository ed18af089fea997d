---
- name: Trust EPEL's signing key
  ansible.builtin.copy:
    content: "{{ _rdma_run.files[item].content | string }}"
    dest: "{{ item }}"
    mode: "0644"
  loop: [/etc/pki/rpm-gpg/RPM-GPG-KEY-gpufabric-epel]
  when: item in _rdma_run.write

- name: Add EPEL to dnf, for dkms alone
  ansible.builtin.template:
    src: "{{ _rdma_run.templates['epel.repo.j2'] }}"
    dest: "{{ item }}"
    mode: "0644"
  loop: [/etc/yum.repos.d/gpufabric-epel.repo]
  when: item in _rdma_run.write

- name: Add EPEL to dnf, as a login or a proxy comes or goes
  ansible.builtin.template:
    src: "{{ _rdma_run.templates['epel.repo.j2'] }}"
    dest: "{{ item }}"
    mode: "{{ _rdma_run.files[item].mode }}"
  loop: [/etc/yum.repos.d/gpufabric-epel.repo]
  when: item in _rdma_run.write_secretly
  diff: false

- name: Remove EPEL where it is no longer wanted
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: [/etc/yum.repos.d/gpufabric-epel.repo]
  when: item in _rdma_run.delete
  diff: false
