---
# A long soak has more rounds than includes can be nested, so its rounds are a loop.
- name: Run the next round, or every round of the soak
  ansible.builtin.include_tasks: round.yml
  loop: "{{ range(_benchmark_round.rounds) | list }}"
  loop_control:
    loop_var: _benchmark_number

- name: Run the rounds that follow from these results
  ansible.builtin.include_tasks: rounds.yml
  when: _benchmark_round.session.jobs | length > 0
