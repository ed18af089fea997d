import random
import shutil
import subprocess
from itertools import combinations

import pytest

from plugins.plugin_utils._controller.install.version_order import version_key

SHARED = [
    "3.2.3~rc2-1",
    "3.2.3~rc10-1",
    "3.2.3-1",
    "3.2.3-2",
    "3.2.3-10",
    "3.2.3.1-1",
    "3.2.10-1",
    "1:0.9-1",
    "2:0.1-1",
]
RPM = ["1.0~~", "1.0~a", "1.0", "1.0^git1", "1.0^git2", "1.0.a", "1.0.b", "1.0.0", "1.0.1"]


@pytest.mark.parametrize(("manager", "rising"), [("apt", SHARED), ("dnf", SHARED), ("dnf", RPM)])
def test_epochs_tildes_and_revisions(manager, rising):
    for older, newer in combinations(rising, 2):
        assert version_key(manager, older) < version_key(manager, newer), (older, newer)


@pytest.mark.skipif(not shutil.which("dpkg"), reason="dpkg is not installed")
def test_dpkg_agrees():
    chance = random.Random(1)

    def part():
        return chance.choice("01") + "".join(chance.choices("019.~+ab", k=chance.randint(0, 4)))

    made = [chance.choice(["", "", "1:"]) + part() + chance.choice(["", f"-{part()}"]) for _ in range(300)]
    rising = sorted(made, key=lambda version: version_key("apt", version))
    for older, newer in zip(rising, rising[1:]):
        relation = "eq" if version_key("apt", older) == version_key("apt", newer) else "lt"
        subprocess.run(["dpkg", "--compare-versions", older, relation, newer], check=True)
