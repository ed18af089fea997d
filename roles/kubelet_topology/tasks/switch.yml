---
- name: Stop the kubelet
  ansible.builtin.systemd_service:
    name: kubelet
    state: stopped
  when: _kubelet_topology_change.restart

- name: Write the kubelet's configuration
  ansible.builtin.copy:
    content: "{{ _kubelet_topology_source.content | default(omit) }}"
    src: "{{ _kubelet_topology_source.src | default(omit) }}"
    remote_src: "{{ 'src' in _kubelet_topology_source }}"
    dest: "{{ _kubelet_topology_change.path }}"
    mode: "{{ _kubelet_topology_change.mode }}"
    backup: "{{ 'content' in _kubelet_topology_source }}"
    follow: true

- name: Delete the checkpoints, as the kubelet refuses those of another policy
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: "{{ _kubelet_topology_change.checkpoints }}"

- name: Start the kubelet
  ansible.builtin.systemd_service:
    name: kubelet
    state: started
  when: _kubelet_topology_change.restart
