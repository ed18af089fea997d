"""A signing key is made only where there is none, and only when nothing else stops the run."""

import pytest

from lab import hosts
from lab.host_tree import HostTree
from lab.steps import as_host
from plugins.module_utils._gpufabric.common import InputError
from plugins.plugin_utils._controller.run.progress import Memory, Run


def secure(root, system=("debian", "12")):
    host = hosts.nvidia_nic(HostTree(root, system=system))
    hosts.build_tools(host)
    host.write("/sys/firmware/efi/efivars/SecureBoot-8be4df61", b"\6\0\0\0\1")
    return host


def start(host, **variables):
    return Run(as_host(host, rdma_drain="slurm", **variables), Memory()).start("ofed")


@pytest.mark.parametrize(
    ("system", "certificate"),
    [(("debian", "12"), "/var/lib/dkms/mok.pub"), (("ubuntu", "24.04"), "/var/lib/shim-signed/mok/MOK.der")],
)
def test_it_is_made_where_dkms_looks_and_with_no_drain(tmp_path, system, certificate):
    host = secure(tmp_path, system)
    now = start(host)
    (work,) = now.items
    assert not now.drain
    for option in ("-keyout", "-out"):
        host.write(work.argv[work.argv.index(option) + 1], "made")
    with pytest.raises(InputError, match=f"`mokutil --import {certificate}`"):
        start(host)


def test_none_is_made_while_something_else_stops_the_run(tmp_path):
    with pytest.raises(InputError, match="does not offer doca-ofed"):
        start(secure(tmp_path), ofed_version="3.9.9")


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"/var/lib/dkms/mok.key": "key"}, "certificate of DKMS's signing key is missing"),
        ({"/etc/dkms/framework.conf": "mok_certificate=/etc/site.der"}, "certificate of DKMS's signing key is missing"),
        ({"/etc/dkms/framework.conf": "mok_certificate=/etc/site.der", "/etc/site.der": "x"}, "--import /etc/site.der"),
    ],
)
def test_a_key_that_is_there_is_never_replaced(tmp_path, files, cause):
    host = secure(tmp_path)
    for path, content in files.items():
        host.write(path, content)
    with pytest.raises(InputError, match=cause):
        start(host)
