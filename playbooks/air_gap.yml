---
- name: Require a host
  ansible.builtin.import_playbook: parts/require_hosts.yml

- name: List what the hosts would download, changing nothing on them and asking no repository
  hosts: "{{ rdma_hosts | default('gpu_nodes', true) }}"
  gather_facts: false
  become: "{{ rdma_sysroot | default('/', true) == '/' }}"
  strategy: linear
  check_mode: false
  tasks:
    - name: Read the host
      gpufabric.rdma.rdma_plan:
        only_read: true
      register: _rdma_run
      failed_when: false  # the next task for this host tries again, and fails with the cause

    - name: Find the versions that the fleet runs
      gpufabric.rdma.rdma_roll:
        task: peers
      run_once: true
      delegate_to: localhost
      become: false
      register: _rdma_peers

    - name: List the host's downloads
      gpufabric.rdma.rdma_plan:
        facts: "{{ _rdma_run.facts | default(omit) }}"
        only_downloads: true
      register: _rdma_downloads
      failed_when: false

    - name: Write the list of all downloads
      gpufabric.rdma.rdma_report:
        kind: downloads
        hosts: "{{ ansible_play_batch }}"
      run_once: true
      delegate_to: localhost
      become: false
      register: _rdma_report

    - name: Fail the hosts whose downloads are unknown, and then print the list
      ansible.builtin.import_role:
        name: gpufabric.rdma.verify
        tasks_from: fail
