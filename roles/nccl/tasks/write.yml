---
- name: Make the missing directories
  ansible.builtin.import_tasks: ../../rdma/tasks/prepare.yml

- name: Record which nccl.conf is replaced, for the remove playbook
  ansible.builtin.copy:
    content: "{{ _rdma_run.files[item].content | string }}"
    dest: "{{ item }}"
    mode: "0644"
  loop: [/var/lib/gpufabric/replaced.json]
  when: item in _rdma_run.write

# These have no templates, as the gpufabric command must write the same bytes at boot, without Jinja.
- name: Write NCCL's topology file
  ansible.builtin.copy:
    content: "{{ _rdma_run.files[item].content | string }}"
    dest: "{{ item }}"
    mode: "0644"
    follow: true
  loop: [/etc/gpufabric/nccl-topology.xml]
  when: item in _rdma_run.write

- name: Write nccl.conf, and rccl.conf for AMD's GPUs, and back up an unmanaged file
  ansible.builtin.copy:
    content: "{{ _rdma_run.files[item].content | string }}"
    dest: "{{ item }}"
    mode: "{{ _rdma_run.files[item].mode }}"
    backup: "{{ _rdma_run.files[item].backup }}"
    follow: true
  loop: ["{{ _rdma_run.settings.nccl_conf_path }}", /etc/rccl.conf]
  when: item in _rdma_run.write

- name: Record the rails and GPUs, so that a lost one is noticed
  ansible.builtin.copy:
    content: "{{ _rdma_run.files[item].content | string }}"
    dest: "{{ item }}"
    mode: "0644"
  loop: [/var/lib/gpufabric/rails.json, /var/lib/gpufabric/hardware.json]
  when: item in _rdma_run.write

- name: Write or remove the rail settings of UCX, NVSHMEM and Mooncake
  ansible.builtin.copy:
    content: "{{ _rdma_run.files[item].content | string }}"
    dest: "{{ item }}"
    mode: "{{ _rdma_run.files[item].mode }}"
    follow: true
  loop: [/etc/ucx/ucx.conf, /etc/gpufabric/libraries.env, /etc/profile.d/gpufabric.sh]
  when: item in _rdma_run.write

- name: Copy the files for Apptainer, which starts nothing while one is missing
  ansible.builtin.copy:
    content: "{{ _rdma_run.files[item].content | string }}"
    dest: "{{ item }}"
    mode: "0644"
    follow: true
  loop: "{{ _rdma_run.write | select('match', '/etc/gpufabric/apptainer-') }}"

- name: Add or remove the container runtimes' mounts of the managed files
  ansible.builtin.copy:
    content: "{{ _rdma_run.files[item].content | string }}"
    dest: "{{ item }}"
    mode: "{{ _rdma_run.files[item].mode }}"
    follow: true
  loop:
    - /etc/enroot/mounts.d/90-gpufabric.fstab
    - /etc/enroot/environ.d/90-gpufabric.env
    - /etc/containers/mounts.conf
    - /etc/containers/containers.conf.d/90-gpufabric.conf
    - /etc/apptainer/apptainer.conf
  when: item in _rdma_run.write

- name: Delete the managed NCCL and library files that are no longer wanted
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: "{{ _rdma_run.delete }}"

- name: Confirm that no change is still pending
  ansible.builtin.import_tasks: ../../rdma/tasks/confirm.yml
