"""A run that is killed after each change ends like one that was not."""

import pytest

from lab import playbook

pytestmark = pytest.mark.converged
STATE = """
    dpkg-query --show --showformat '${Package} ${Version} ${Status}\\n'; dkms status
    lsinitramfs /boot/initrd.img-* | grep gpufabric
    find /etc /var/lib/gpufabric -type l -printf '%p %l\\n' | sort
    find /etc /var/lib/gpufabric -type f ! -name host* ! -name machine-id -exec md5sum {} + | sort -k2
"""


def test_a_run_that_is_killed_after_each_change_ends_the_same(machine, containers, tmp_path):
    (other,), inventory = containers("interrupted")
    stops = []
    for _ in range(60):
        run = playbook.play("site", inventory, cwd=tmp_path, env=playbook.interrupting(), fails=None)
        if "Interrupted at" not in run.output:
            break
        stops.append(run.output.rpartition("Interrupted at: ")[2].strip())
    assert run.status == 0, run.output
    assert run.count("changed") == 0
    kinds = [
        "Record the install, and add the DOCA repository and, where DKMS needs it, EPEL",
        "Have apt change packages",
        "Start openibd at boot",
        "Rebuild the initramfs",
    ]
    assert set(kinds) <= set(stops)
    assert other.shell(STATE).splitlines() == machine.shell(STATE).splitlines()
    print(f"Killed {len(stops)} times.")
