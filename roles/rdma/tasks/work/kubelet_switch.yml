---
- name: Stop the kubelet
  ansible.builtin.systemd_service:
    name: kubelet
    state: stopped
  when: _rdma_batch.restart

- name: Write its configuration
  ansible.builtin.copy:
    content: "{{ _rdma_kubelet_source.content | default(omit) }}"
    src: "{{ _rdma_kubelet_source.src | default(omit) }}"
    remote_src: "{{ 'src' in _rdma_kubelet_source }}"
    dest: "{{ _rdma_batch.path }}"
    mode: "{{ _rdma_batch.mode }}"
    backup: "{{ 'content' in _rdma_kubelet_source }}"
    follow: true

- name: Delete the checkpoints, as the kubelet refuses those of another policy
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: "{{ _rdma_batch.checkpoints }}"

- name: Start the kubelet
  ansible.builtin.systemd_service:
    name: kubelet
    state: started
  when: _rdma_batch.restart
