---
- name: Write an nccl.conf by hand
  hosts: gpu_nodes
  gather_facts: false
  tasks:
    - name: Write it
      ansible.builtin.copy:
        content: "# For the profiler.\nNCCL_DEBUG=WARN\n"
        dest: /etc/nccl.conf
        mode: "0644"
