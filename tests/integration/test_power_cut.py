"""The host loses power inside dpkg, during a change of version. One run then reaches either version.

One host's story, in order.
"""

import pytest

from lab import playbook
from lab.image import kernel
from lab.playbook import finding_ids, report

pytestmark = pytest.mark.converged
HANG = "touch /run/cut; sleep infinity"
# Each makes dpkg hang at one point, and leaves no trace after the restart.
POINTS = {
    "prerm": "sed -i '1a [ -e /run/armed ] && {{ {hang}; }}' /var/lib/dpkg/info/{package}.prerm",
    "unpacking": "printf '#!/bin/sh\\n[ ! -e /run/armed ] || {{ {hang}; }}\\n' | install /dev/stdin"
    " /var/lib/dpkg/info/{package}.postrm",
    # apt gives dpkg a PATH without /usr/local. A trial build, which runs outside dpkg, must not hang.
    "build": 'printf \'#!/bin/sh\\n[ ! -e /run/armed -o -z "$DPKG_MAINTSCRIPT_NAME" ] || {{ {hang}; }}\\n'
    'exec /usr/bin/make "$@"\\n\' | install /dev/stdin /usr/sbin/make',
}
PARTS = {
    "driver": ("nvidia_driver_version", ["580.178.04", "595.91.07"], "nvidia-open", "nvidia-kernel-open-dkms"),
    "ofed": ("ofed_version", ["3.2.3", "3.3.0"], "doca-ofed", "mlnx-ofed-kernel-dkms"),
}
MODULE_VERSIONS = {"3.2.3": "25.10", "3.3.0": "26.01"}


@pytest.mark.parametrize(
    ("part", "point", "goal"),
    [
        ("driver", "prerm", "old"),
        ("driver", "prerm", "new"),
        ("driver", "unpacking", "old"),
        ("driver", "unpacking", "new"),
        ("driver", "build", "old"),
        ("driver", "build", "new"),
        ("ofed", "prerm", "old"),
        ("ofed", "unpacking", "new"),
        ("ofed", "build", "old"),
    ],
)
def test_one_run_reaches_the_version(play, machine, node, tmp_path, part, point, goal):
    variable, versions, metapackage, package = PARTS[part]
    old = node.package(metapackage).version.partition("-")[0]
    (new,) = set(versions) - {old}
    machine.shell("touch /run/armed && " + POINTS[point].format(hang=HANG, package=package))
    with playbook.running("site", machine.directory / "inventory.json", cwd=tmp_path, **{variable: new}):
        machine.wait_until("[ -e /run/cut ]", 400)
    machine.cut_power()
    machine.shell("rm -f /usr/sbin/make")
    play("verify", fails=True)
    assert "package_unconfigured" in finding_ids(tmp_path, machine.name, "error")

    wanted = old if goal == "old" else new
    play("site", **{variable: wanted})
    assert report(tmp_path, machine.name)["status"] == "passed"
    assert node.check_output("dpkg --audit") == ""
    assert node.package(metapackage).version == f"{wanted}-1"
    module = "nvidia" if part == "driver" else "mlx_compat"
    assert node.check_output("modinfo -k %s -F version %s", kernel(), module) == MODULE_VERSIONS.get(wanted, wanted)
    assert [line for line in node.check_output("dkms status").splitlines() if ": installed" not in line] == []
