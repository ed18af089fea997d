"""Real apt on Debian dressed as Ubuntu: Canonical's driver in the way, and the packages' change of names at 590.

One host's story, in order.
"""

import functools

import pytest

DRESS = """
rm /etc/os-release && printf 'ID=ubuntu\\nVERSION_ID=24.04\\n' > /etc/os-release
dpkg --install /srv/lab/ubuntu/*.deb
"""


@pytest.fixture(scope="module")
def dressed(machine):
    machine.shell(DRESS)


@pytest.fixture
def driver(play, dressed):
    variables = {"ofed_source": "inbox", "nvidia_driver_source": "nvidia", "nvidia_driver_persistenced": False}
    return functools.partial(play, "site", "--tags=nvidia_driver", **variables)


def installed(machine):
    listing = machine.shell("dpkg-query --show --showformat='${db:Status-Status} ${Package}=${Version}\\n' '*nvidia*'")
    return {line.split()[1] for line in listing.splitlines() if line.startswith("installed")}


def driver_set(suffix, version, *libraries):
    names = ["nvidia-open", f"nvidia-driver{suffix}-open", f"nvidia-dkms{suffix}-open"]
    return {f"{name}={version}-1" for name in (*names, *(f"libnvidia-{library}{suffix}" for library in libraries))}


def test_canonicals_driver_is_replaced_though_it_satisfies_the_metapackage(driver, machine):
    driver()
    assert installed(machine) == driver_set("-580", "580.178.04", "compute")
    machine.shell("apt-get -qy install libnvidia-encode-580")


@pytest.mark.parametrize(("branch", "suffix", "version"), [(620, "", "620.40.02"), (580, "-580", "580.178.04")])
def test_across_the_change_of_names_no_package_is_left_behind(driver, machine, branch, suffix, version):
    driver(nvidia_driver_branch=branch)
    assert installed(machine) == driver_set(suffix, version, "compute", "encode")
    assert driver().count("changed") == 0
