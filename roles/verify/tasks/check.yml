---
- name: Verify the host
  gpufabric.rdma.rdma_verify:
    facts: "{{ _rdma_run.facts | default(omit) if _rdma_reuse_facts | default(false) else omit }}"
    deferred: "{{ (_rdma_run.memory.deferrals | default({})).values() | first | default(omit) }}"
    changed: "{{ _rdma_reuse_facts | default(false) and _rdma_run.changed_in_run | default(false) }}"
  # Check mode has left the work undone, so its result cannot be judged.
  when: not _rdma_run.memory.previewed | default(false)
  register: _rdma_verdict  # noqa: var-naming[no-role-prefix] (the playbooks read it)
  # Hosts fail once their reports are written.
  failed_when: false
  ignore_errors: true  # as when a connection variable cannot be templated
