"""The timer for `gpufabric check`, under a real systemd."""

ROLE = "  roles: [gpufabric.rdma.host_command]\n"
TIMER = {"host_command_check_minutes": 1, "host_command_textfile": "/var/tmp/gpufabric.prom"}


def test_it_keeps_a_reading_and_writes_metrics(own_play, machine, node):
    own_play(ROLE, **TIMER)
    assert node.service("gpufabric-check.timer").is_enabled
    assert own_play(ROLE, **TIMER).count("changed") == 0
    machine.shell("timeout 200 sh -c 'until [ -e /var/tmp/gpufabric.prom ]; do sleep 1; done'")
    assert node.file("/var/tmp/gpufabric.prom").contains("^gpufabric_healthy ")
    assert node.file("/var/lib/gpufabric/counters.json").contains('"schema": 1')


def test_without_the_variable_it_goes(own_play, node):
    own_play(ROLE, **TIMER)
    own_play(ROLE)
    assert "gpufabric-check" not in node.check_output("systemctl list-timers --all")
    assert not node.check_output("find /etc/systemd -name 'gpufabric-check*'")
