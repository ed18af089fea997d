---
- name: Verify
  gpufabric.rdma.rdma_verify:
    facts: "{{ _rdma.facts | default(omit) if _rdma_reuse_facts | default(false) else omit }}"
    deferred: "{{ _rdma.deferred | default(omit) }}"
  # Check mode has left the work undone, so its result cannot be judged.
  when: not _rdma.previewed | default(false)
  register: _rdma_verdict
  # Hosts fail once their reports are written.
  failed_when: false
