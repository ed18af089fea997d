---
- name: Ask for a fresh initramfs
  ansible.builtin.debug:
    msg: The initramfs is older than the modules and blocklists that early boot needs.
  when: _rdma_run.request_initramfs
  changed_when: true
  notify: Rebuild the initramfs for gpufabric.rdma

- name: Ask for a reboot
  ansible.builtin.debug:
    msg: "A reboot is required: {{ _rdma_run.reboot }}."
  when: _rdma_run.reboot | length > 0
  changed_when: true
  notify: Reboot if the changes of gpufabric.rdma require it
