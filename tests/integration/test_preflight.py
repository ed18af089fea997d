"""Real apt on a host with a past: earlier sources, packages in the way, and no access but through a proxy.

One host's story, in order.
"""

import functools

import pytest

from lab import proxy
from lab.payload import MIRROR
from lab.playbook import finding_ids

STATE = "find /etc /var/lib/apt /var/lib/dpkg /var/lib/gpufabric -type f -exec sha256sum {} + 2>&1 | sort"
EARLIER_SOURCE = "/etc/apt/sources.list.d/doca.list"
PROXIED = {"ofed_mirror": f"{proxy.MIRROR}/doca", "nvidia_driver_mirror": f"{proxy.MIRROR}/cuda"}
# As NVIDIA's cuda-keyring package leaves a host.
CUDA_KEYRING = f"""
cp /srv/lab/mirror/cuda/debian12/x86_64/3bf863cc.pub /usr/share/keyrings/cuda.asc
echo 'deb [signed-by=/usr/share/keyrings/cuda.asc] {MIRROR}/cuda/debian12/x86_64/ /' > /etc/apt/sources.list.d/cuda.list
printf 'Package: *\\nPin: release l=NVIDIA CUDA\\nPin-Priority: 600\\n' > /etc/apt/preferences.d/cuda
"""


@pytest.fixture
def refused(play, machine):
    """Runs a playbook that must stop with the host as it was. Returns what it said."""

    def run(playbook="site", **variables):
        before = machine.shell(STATE)
        text = play(playbook, fails=True, **variables).text
        assert machine.shell(STATE) == before
        return text

    return run


@pytest.fixture(scope="module")
def behind_proxy(machine):
    proxy.start(machine, "/srv/lab/mirror")


def test_an_earlier_source_of_doca_is_named_and_apt_is_not_broken(refused, machine, tmp_path):
    key = "/srv/lab/mirror/doca/public_keys/nvidia-doca-debian-gpg-public-key.gpg"
    machine.shell(f"echo 'deb [signed-by={key}] {MIRROR}/doca/3.2.3/debian12/x86_64/ ./' > {EARLIER_SOURCE}")
    (tmp_path / "alone.yml").write_text("- {hosts: all, gather_facts: false, roles: [gpufabric.rdma.ofed]}")
    for playbook in ("site", tmp_path / "alone.yml"):
        said = refused(playbook)
        assert f"gpufabric-doca.asc != {key}" in said or f"{key} != /etc/apt/keyrings/gpufabric-doca.asc" in said
        assert "Another source names the same repository" in said
    machine.shell(f"rm {EARLIER_SOURCE}")


def test_a_package_that_the_install_would_remove_is_named(refused, machine):
    machine.shell("dpkg --install /srv/lab/in-the-way/site-mpi_*.deb")
    assert "The install would remove site-mpi." in refused()


def test_a_conflict_is_named(refused, machine):
    machine.shell("apt-mark hold site-mpi")
    assert "site-mpi : Conflicts: ucx" in refused()
    machine.shell("apt-mark unhold site-mpi")


def test_a_mirror_of_the_driver_needs_the_newer_dkms_too(refused, play):
    waived = {"rdma_preflight_ignore": ["removals"]}
    assert "and so must a mirror of them" in refused(nvidia_driver_repo_url=f"{MIRROR}/cuda-without-dkms", **waived)
    assert (
        "Would install nvidia-open"
        in play("site", "--check", nvidia_driver_repo_url=f"{MIRROR}/cuda-with-dkms", **waived).text
    )


@pytest.mark.usefixtures("behind_proxy")
def test_the_mirror_needs_the_proxy_and_the_proxy_its_password(refused):
    assert "HTTP Error 403" in refused(**PROXIED)
    said = refused(**PROXIED, rdma_proxy=proxy.URL.replace("s3cret", "guessed"))
    assert f"cannot be fetched through the proxy {proxy.ADDRESS}" in said
    assert "guessed" not in said


@pytest.mark.usefixtures("behind_proxy")
def test_apts_own_proxy_serves(play, machine):
    machine.shell(f"""echo 'Acquire::http::Proxy "{proxy.URL}";' > /etc/apt/apt.conf.d/01proxy""")
    run = play("site", "--check", "-vvv", **PROXIED, rdma_preflight_ignore=["removals"])
    machine.shell("rm /etc/apt/apt.conf.d/01proxy")
    assert "Would install doca-ofed=3.2.3-1" in run.text
    assert proxy.PASSWORD not in run.output


@pytest.mark.usefixtures("behind_proxy")
def test_the_install_goes_through_the_proxy_and_shows_no_password(play, machine, node, tmp_path):
    machine.shell(CUDA_KEYRING)
    site = functools.partial(play, "site", **PROXIED, rdma_proxy=proxy.URL, rdma_preflight_ignore=["removals"])
    assert proxy.PASSWORD not in site("-vvv", "--diff").output
    assert proxy.PASSWORD not in machine.shell("journalctl --no-pager")
    assert not any(proxy.PASSWORD in file.read_text() for file in tmp_path.rglob("*") if file.is_file())
    holders = node.run("grep --recursive --files-with-matches %s /etc/apt /var/lib/gpufabric /var/log", proxy.PASSWORD)
    assert {path: node.file(path).mode for path in holders.stdout.split()} == {
        "/etc/apt/apt.conf.d/90gpufabric-doca": 0o600,
        "/etc/apt/apt.conf.d/90gpufabric-cuda": 0o600,
    }
    assert site().count("changed") == 0


def test_doca_has_its_own_mft_and_the_distribution_its_dkms(node):
    assert node.package("mft").version == "4.34.1-1"
    assert node.package("dkms").version.startswith("3.0.")


def test_a_kernel_update_will_bring_its_headers(node):
    assert node.package("linux-headers-amd64").version == node.package("linux-image-amd64").version


def test_the_default_hold_keeps_it_back_and_verify_says_so(play, machine, tmp_path):
    machine.shell("echo 'deb [trusted=yes] file:/srv/lab/kernel-update ./' >> /etc/apt/sources.list && apt-get update")
    machine.shell("apt-get -qy install linux-modules-nvidia-580-amd64=6.1.0-1")
    for hold in ("auto", False):
        play("site", "--tags=rdma_kernel,verify", rdma_kernel_hold=hold)
        assert ("Inst linux-image-" in machine.shell("apt-get --simulate dist-upgrade")) == (hold is False)
        assert ("kernel_update_held" in finding_ids(tmp_path, machine.name)) == (hold == "auto")


def test_other_users_can_still_ask_apt(machine):
    assert "Installed: 3.2.3-1" in machine.shell("runuser -u nobody -- apt-cache policy doca-ofed")


def test_the_proxy_goes_when_it_is_unset(play, node):
    play("site")
    assert node.run("grep --recursive %s /etc/apt", proxy.PASSWORD).rc == 1
