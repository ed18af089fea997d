---
- name: Make the missing directories
  ansible.builtin.import_tasks: ../../rdma/tasks/prepare.yml

# It has no template, as the gpufabric command must write the same bytes at boot, without Jinja.
- name: Write nccl.conf, and back up one that is not ours
  ansible.builtin.copy:
    content: "{{ _rdma_run.files[item].content | string }}"
    dest: "{{ item }}"
    mode: "0644"
    backup: "{{ _rdma_run.files[item].backup }}"
    follow: true
  loop: ["{{ _rdma_run.settings.nccl_conf_path }}"]
  when: item in _rdma_run.write

- name: Record the rails and GPUs, so that a lost one is noticed
  ansible.builtin.copy:
    content: "{{ _rdma_run.files[item].content | string }}"
    dest: "{{ item }}"
    mode: "0644"
  loop: [/var/lib/gpufabric/rails.json, /var/lib/gpufabric/hardware.json]
  when: item in _rdma_run.write

- name: Confirm that nothing is left
  ansible.builtin.import_tasks: ../../rdma/tasks/confirm.yml
