---
- name: Set services
  ansible.builtin.systemd_service:
    name: "{{ item.name }}"
    enabled: "{{ item.enabled }}"
    state: "{{ item.state or omit }}"
    daemon_reload: "{{ _rdma_run.facts.os.systemd }}"
  environment:
    SYSTEMD_OFFLINE: "{{ '0' if _rdma_run.facts.os.systemd else '1' }}"
  loop: "{{ _rdma_batch.services }}"
  loop_control:
    label: "{{ item.name }}"
