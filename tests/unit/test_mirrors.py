"""Mirrors in other layouts than NVIDIA's, and behind a private CA."""

import shutil
import ssl
import subprocess

import pytest

from lab import hosts
from lab.steps import step, write_files
from plugins.module_utils._gpufabric import paths
from plugins.module_utils._gpufabric.common import InputError
from plugins.module_utils._gpufabric.settings.variables import normalise

URL = "https://mirror.example.org/aptly"
SOURCE, CA, CA_SETTING = (pattern.format("doca") for pattern in (paths.APT_SOURCE, paths.APT_CA, paths.APT_CA_SETTING))


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    """A private key, followed by its certificate."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    request = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=ca -keyout /dev/stdout"
    )
    return subprocess.run(request.split(), check=True, capture_output=True, text=True).stdout


@pytest.fixture
def plan(host, tmp_path):
    hosts.nvidia_nic(host)

    def run(ca=None, **variables):
        if ca is not None:
            (tmp_path / "ca.pem").write_bytes(ca)
            variables["rdma_mirror_ca_file"] = str(tmp_path / "ca.pem")
        return step(host, "ofed", **{"ofed_repo_url": URL, **variables})

    return run


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        (None, "./"),
        ("noble", "noble main"),
        (" noble  doca extra", "noble doca extra"),
        (["noble", "doca"], "noble doca"),
        ("x86_64/", "x86_64/"),
    ],
)
def test_the_source_names_the_suite_and_its_components(plan, typed, written):
    assert plan(ofed_repo_suite=typed).files[SOURCE].endswith(f"{URL}/ {written}\n")


@pytest.mark.parametrize("typed", ["noble [trusted=yes]x", "./ main", "noble #main", []])
def test_a_suite_that_apt_would_misread_is_refused(typed):
    with pytest.raises(InputError, match="ofed_repo_suite must be an apt suite"):
        normalise({"ofed_repo_url": URL, "ofed_repo_suite": typed})


def test_a_suite_needs_its_address():
    with pytest.raises(InputError, match="needs nvidia_driver_repo_url"):
        normalise({"nvidia_driver_repo_suite": "noble"})


def test_the_firmware_updater_is_kept_out_whatever_the_mirror_is_labelled(plan):
    preferences = plan(ofed_repo_suite="noble").files[paths.APT_PREFERENCES.format("doca")]
    assert "Package: mlnx-fw-updater*\nPin: version *\nPin-Priority: -1" in preferences


def test_another_source_for_the_same_suite_takes_the_place_of_the_managed_one(plan, host):
    write_files(host, plan(ofed_repo_suite="noble"))
    host.write("/etc/apt/sources.list.d/own.list", f"deb {URL} jammy main")
    assert SOURCE in plan(ofed_repo_suite="noble").files
    host.write("/etc/apt/sources.list.d/own.list", f"deb {URL} noble tools")
    assert SOURCE not in plan(ofed_repo_suite="noble").files


@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n"), ("Bag Attributes: é\n", " \n  ")])
def test_only_the_certificate_reaches_the_host_however_the_file_was_saved(plan, pem, start, newline):
    files = plan((start + pem.replace("\n", newline)).encode()).files
    assert files[CA] == "# Managed by gpufabric.rdma.\n" + pem[pem.index("-----BEGIN CERT") :]
    assert f'Acquire::https::mirror.example.org::CaInfo "{CA}";' in files[CA_SETTING]


def test_a_file_without_a_whole_certificate_is_refused_with_the_remedy(plan, pem):
    certificate = pem[pem.index("-----BEGIN CERT") :]
    lines = certificate.splitlines(keepends=True)
    for content in (
        b"",
        ssl.PEM_cert_to_DER_cert(certificate),
        pem.encode("utf-16"),
        "".join(lines[:2] + lines[4:]).encode(),
    ):
        assert "holds no whole PEM certificate" in plan(content).errors[0]
    assert "Correct rdma_mirror_ca_file" in plan(rdma_mirror_ca_file="/nowhere.pem").errors[0]


def test_the_ca_is_not_trusted_for_nvidias_own_server_and_is_deleted_when_unset(plan, host, pem):
    assert CA not in plan(pem.encode(), ofed_repo_url=None).files
    write_files(host, plan(pem.encode()))
    assert {f"delete {CA}", f"delete {CA_SETTING}"} <= set(map(str, plan().items))
