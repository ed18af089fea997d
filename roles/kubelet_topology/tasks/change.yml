---
- name: Show the kubelet's new configuration
  ansible.builtin.copy:
    content: "{{ _kubelet_topology_change.content | string }}"
    dest: "{{ _kubelet_topology_change.path }}"
    mode: "{{ _kubelet_topology_change.mode }}"
  when: _kubelet_topology_change.only_shown

- name: Change the kubelet's configuration
  when: not _kubelet_topology_change.only_shown
  block:
    - name: Save the kubelet's old configuration, unless an interrupted run saved it
      ansible.builtin.copy:
        src: "{{ _kubelet_topology_change.path }}"
        dest: "{{ _kubelet_topology_change.fallback }}"
        remote_src: true
        force: false
        mode: preserve

    - name: Try the kubelet's new configuration
      block:
        - name: Switch the kubelet to its new configuration
          ansible.builtin.include_tasks: switch.yml
          vars:
            _kubelet_topology_source: {content: "{{ _kubelet_topology_change.content | string }}"}

        # Its health port would not do: that answers for a moment even when its CPU manager then fails.
        - name: Wait until the kubelet has run for ten seconds under the static policy
          ansible.builtin.command:
            argv:
              - timeout
              - "{{ _rdma_run.settings.kubelet_topology_timeout }}"
              - sh
              - -c
              - >-
                pid() { systemctl show --value --property MainPID kubelet; };
                until grep -qs static "$0" && first=$(pid) && sleep 10 && [ "$first" != 0 ] && [ "$first" = "$(pid)" ];
                do sleep 1; done
              - "{{ _kubelet_topology_change.checkpoints[0] }}"
            expand_argument_vars: false
          when: _kubelet_topology_change.restart
          changed_when: false
      rescue:
        - name: Read why the kubelet did not start
          ansible.builtin.command: journalctl --unit kubelet --lines 200 --output cat --no-pager
          register: _kubelet_topology_log
          changed_when: false
          failed_when: false

        - name: Switch the kubelet back to its old configuration
          ansible.builtin.include_tasks: switch.yml
          vars:
            _kubelet_topology_source: {src: "{{ _kubelet_topology_change.fallback }}"}

        - name: Delete the copy of the kubelet's configuration that was restored
          ansible.builtin.file:
            path: "{{ _kubelet_topology_change.fallback }}"
            state: absent

        - name: Stop with the kubelet's last error
          ansible.builtin.fail:
            msg: >-
              The kubelet did not come up, so its old configuration is back. Correct the kubelet_topology_ variables.
              It said: {{ _kubelet_topology_log.stdout_lines | select('match', '[EF][0-9]{4} ') | list | last | default('nothing') }}

    - name: Delete the copy of the kubelet's old configuration
      ansible.builtin.file:
        path: "{{ _kubelet_topology_change.fallback }}"
        state: absent
