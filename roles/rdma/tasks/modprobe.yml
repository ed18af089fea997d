---
# In a file of its own, so that only a run that loads a module needs community.general.
- name: Load the kernel module
  community.general.modprobe:
    name: "{{ item.subject }}"
  loop: "{{ _rdma_run.todo[_rdma_work] }}"
  loop_control:
    label: "{{ item.subject }}"
  changed_when: true  # it reports no change for a module that loads under another name, as Debian's does
