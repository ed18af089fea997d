---
# In check mode the repository is not there yet, so a package manager could only fail.
- name: Show the packages
  ansible.builtin.debug:
    msg: "Would make {{ _rdma_batch.state }}: {{ _rdma_batch.names | join(', ') }}"
  when: ansible_check_mode
  changed_when: true

- name: Change packages with apt
  ansible.builtin.apt:
    name: "{{ _rdma_batch.names }}"
    state: "{{ _rdma_batch.state }}"
    update_cache: "{{ _rdma_batch.state == 'present' }}"
    allow_downgrade: true
    lock_timeout: "{{ _rdma_run.settings.rdma_package_timeout }}"
    # No package may restart the RDMA stack under the connection, or start a service in an image.
    policy_rc_d: 101
  when: not ansible_check_mode and _rdma_batch.manager == 'apt'
  register: _rdma_packages
  until: _rdma_packages is succeeded or _rdma_packages.msg | default('') is not search(_rdma_passing_trouble)
  retries: "{{ _rdma_run.settings.rdma_package_timeout // 30 + 1 }}"
  delay: 15

- name: Change packages with dnf
  ansible.builtin.dnf:
    name: "{{ _rdma_batch.names }}"
    state: "{{ _rdma_batch.state }}"
    update_cache: "{{ _rdma_batch.state == 'present' }}"
    allow_downgrade: true
    allowerasing: true
    lock_timeout: "{{ _rdma_run.settings.rdma_package_timeout }}"
    use_backend: dnf4
  when: not ansible_check_mode and _rdma_batch.manager == 'dnf'
  register: _rdma_packages
  until: _rdma_packages is succeeded or _rdma_packages.msg | default('') is not search(_rdma_passing_trouble)
  retries: "{{ _rdma_run.settings.rdma_package_timeout // 30 + 1 }}"
  delay: 15
