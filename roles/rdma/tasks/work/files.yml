---
- name: Make directories
  ansible.builtin.file:
    path: "{{ item }}"
    state: directory
    mode: "0755"
  loop: "{{ _rdma_batch.directories }}"

- name: Write files
  ansible.builtin.copy:
    content: "{{ item.content | string }}"
    dest: "{{ item.path }}"
    mode: "{{ item.mode }}"
    backup: "{{ item.backup }}"
    validate: "{{ item.validate or omit }}"
    follow: true
  loop: "{{ _rdma_batch.write }}"
  loop_control:
    label: "{{ item.path }}"

- name: Install programs
  ansible.builtin.copy:
    src: "{{ item.source }}"
    dest: "{{ item.path }}"
    mode: "0755"
  loop: "{{ _rdma_batch.programs }}"
  loop_control:
    label: "{{ item.path }}"

- name: Write files that hold the mirror's credentials
  ansible.builtin.copy:
    content: >-
      {{ item.content
         | replace('<rdma_mirror_username>', rdma_mirror_username | string | trim)
         | replace('<rdma_mirror_password>', rdma_mirror_password | string | trim) }}
    dest: "{{ item.path }}"
    mode: "{{ item.mode }}"
  loop: "{{ _rdma_batch.secrets }}"
  no_log: true
  diff: false

- name: Delete files
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: "{{ _rdma_batch.delete }}"
  # One may hold credentials.
  diff: false

- name: Have the changed files read
  ansible.builtin.command:
    argv: "{{ item }}"
  loop: "{{ _rdma_batch.then }}"
  changed_when: true
