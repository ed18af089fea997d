"""The roles inside an operator's own play. One container's story, in order."""

import json

from lab.container import START_JOB

LIMITS = "/etc/security/limits.d/90-gpufabric.conf"
OUR_REBOOT = "The host is not rebooted"  # what our handler says in a container
NOTIFY = "    - {debug: {msg: Changed.}, changed_when: true, notify: reboot node}"


def keep(variable, name):
    """A task that leaves a variable in a file on the container."""
    return f'    - copy: {{content: "{{{{ {variable} | to_json }}}}", dest: /root/{name}.json}}'


def kept(machine, name):
    return json.loads(machine.shell(f"cat /root/{name}.json"))


def test_a_play_with_no_reboot_handler_gets_ours(own_play):
    assert OUR_REBOOT in own_play(f"  roles: [gpufabric.rdma.rdma]\n  tasks:\n{NOTIFY}").text


def test_a_plays_own_reboot_handler_runs_in_place_of_ours(own_play):
    run = own_play(f"""
  tasks:
    - import_role: {{name: gpufabric.rdma.nccl}}
{NOTIFY}
  handlers:
    - {{name: reboot node, debug: {{msg: The play's own reboot.}}}}
""")
    assert "The play's own reboot." in run.text
    assert OUR_REBOOT not in run.text


def test_peermem_leaves_the_plays_handlers_for_the_end(own_play):
    run = own_play(
        """
  tasks:
    - {debug: {msg: Changed.}, changed_when: true, notify: Restart the exporter}
    - import_role: {name: gpufabric.rdma.ofed}
    - import_role: {name: gpufabric.rdma.nvidia_driver}
    - import_role: {name: gpufabric.rdma.peermem}
    - debug: {msg: The last task.}
  handlers:
    - {name: Restart the exporter, debug: {msg: The handler.}}
""",
        "--check",
    )
    assert run.text.index("The last task.") < run.text.index("The handler.")


def test_after_the_plays_own_drain_later_roles_work_again(own_play, machine):
    machine.shell(START_JOB)
    run = own_play(f"""
  tasks:
    - import_role: {{name: gpufabric.rdma.ofed}}
{keep("ofed_result", "busy")}
    - import_role: {{name: gpufabric.rdma.host_tuning}}
    - systemd_service: {{name: job, state: stopped}}
    - import_role: {{name: gpufabric.rdma.host_tuning}}
{keep("host_tuning_result", "idle")}
""")
    assert run.text.count("Deferred: sleep") == 2
    assert "holds /dev/nvidia0" in kept(machine, "busy")["deferred"]
    assert kept(machine, "busy")["changed"] is False
    assert kept(machine, "idle") == {"changed": True, "deferred": "", "reboot_owed": "", "ports": []}
    assert "memlock unlimited" in machine.shell(f"cat {LIMITS}")


def test_an_operators_template_is_planned_shown_written_and_then_left_alone(play, machine, tmp_path):
    (tmp_path / "templates").mkdir()
    lines = [
        "# Managed by gpufabric.rdma.",
        "{% for who in ['@hpc'] %}",
        "{{ who }} - memlock unlimited",
        "{% endfor %}",
    ]
    typed = "\r\n".join(lines) + "\r\n\r\n"
    (tmp_path / "templates/memlock-pam.conf.j2").write_bytes(typed.encode())
    play("plan", rdma_templates_dir="templates")
    planned = (tmp_path / f"rdma-output/{machine.name}/files{LIMITS}").read_text()
    assert "\n@hpc - memlock unlimited\n" in planned

    run = play("site", "--tags", "host_tuning", "--diff", rdma_templates_dir="templates")
    assert "\n+@hpc - memlock unlimited\n" in run.output
    assert f"Wrote {LIMITS}." in run.text
    assert machine.shell(f"cat {LIMITS}") == planned
    assert play("site", "--tags", "host_tuning", rdma_templates_dir="templates").count("changed") == 0


def test_nccl_alone_keeps_an_installed_command_in_step(own_play, machine):
    own_play("  roles: [{role: gpufabric.rdma.host_command, host_command_at_boot: false}]")
    own_play("  roles: [gpufabric.rdma.nccl]", nccl_net_gdr_level="PHB")
    assert '"nccl_net_gdr_level": "PHB"' in machine.shell("cat /etc/gpufabric/settings.json")
    assert "gpufabric-nccl" not in machine.shell("ls /etc/systemd/system")


def test_a_foreign_nccl_conf_stops_site_before_any_install(play, machine):
    machine.shell("echo NCCL_IB_HCA=mlx5_7 > /etc/nccl.conf")
    run = play("site", fails=True)
    assert "nccl_adopt=true" in run.text
    assert run.count("changed") == 0
