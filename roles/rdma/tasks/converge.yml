---
# One batch at a time, each confirmed by the probe before the next, so a run can stop anywhere and go on later.
- name: Do the next batch, or show them all
  block:
    # Over positions: hosts share an included file, and so run it side by side, only if their loop items are equal.
    - name: Take up the work of {{ _rdma_step }}
      ansible.builtin.include_tasks: "work/{{ _rdma_batch.kind }}.yml"
      loop: "{{ range(_rdma_run.work | length if ansible_check_mode else 1) | list }}"
      loop_control:
        loop_var: _rdma_batch_position
        label: "{{ _rdma_batch.kind }}"
      vars:
        _rdma_batch: "{{ _rdma_run.work[_rdma_batch_position] }}"
  rescue:
    - name: Stop with the cause
      gpufabric.rdma.rdma_step:
        step: refresh
        failure: "{{ ansible_failed_result }}"

# Never skipped: a skipped task would register its empty result over the run's memory.
- name: Plan what is left of {{ _rdma_step }}
  gpufabric.rdma.rdma_step:
    step: "{{ _rdma_step }}"
    previous: "{{ _rdma_run }}"
    after: work
  register: _rdma_run

- name: Do what is left of {{ _rdma_step }}
  ansible.builtin.include_tasks: converge.yml
  when: _rdma_run.work | length > 0
