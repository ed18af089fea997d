---
- name: The plain role that speed is measured against
  hosts: all
  become: true
  tasks:
    - name: Install OFED
      ansible.builtin.apt:
        name: doca-ofed
        update_cache: true

    - name: Load peermem
      community.general.modprobe:
        name: nvidia_peermem

    - name: Write an nccl.conf
      ansible.builtin.template:
        src: nccl.conf.j2
        dest: /etc/nccl.baseline.conf
        mode: "0644"

    - name: List the modules
      ansible.builtin.command: lsmod
      changed_when: false

    - name: List the ports
      ansible.builtin.command: ibstat
      changed_when: false
