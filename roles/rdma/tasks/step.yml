---
# Brings the host to what the planner of _rdma_step wants. The planners are in plugins/module_utils/_gpufabric/stack.
- name: Plan {{ _rdma_step }}
  gpufabric.rdma.rdma_step:
    step: "{{ _rdma_step }}"
    previous: "{{ _rdma_run | default({}) }}"
    reuse_facts: "{{ _rdma_reuse_facts | default(false) }}"
  register: _rdma_run

- name: Do the work of {{ _rdma_step }}
  ansible.builtin.include_tasks: converge.yml
  when: _rdma_run.work | length > 0

- name: Ask for a fresh initramfs
  ansible.builtin.debug:
    msg: The initramfs is older than the modules and blocklists that early boot needs.
  when: _rdma_run.initramfs is not none
  changed_when: true
  notify: "gpufabric.rdma.rdma : Rebuild initramfs"

- name: Ask for a reboot
  ansible.builtin.debug:
    msg: "A reboot is owed: {{ _rdma_run.reboot }}."
  when: _rdma_run.reboot | length > 0
  changed_when: true
  # By its full name, as a play's own handler of that name would otherwise take its place, without the guards.
  notify: "gpufabric.rdma.rdma : reboot node"
