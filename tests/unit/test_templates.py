"""`rdma_templates_dir`."""

import pytest

from lab.shell import CHECKOUT
from lab.steps import step
from plugins.module_utils._gpufabric import managed_files
from plugins.module_utils._gpufabric.common import InputError
from plugins.plugin_utils._controller.work import templates

NAME = "memlock-pam.conf.j2"
MARKER = b"# Managed by gpufabric.rdma.\n"


@pytest.fixture
def tune(host, tmp_path):
    def plan(content, name=NAME):
        (tmp_path / name).write_bytes(content)
        return step(host, "host_tuning", rdma_templates_dir=str(tmp_path))

    return plan


def test_no_two_roles_have_a_template_of_one_name():
    assert len(templates.OURS) == len(list(CHECKOUT.glob("roles/*/templates/*")))


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_a_template_replaces_ours_and_no_other(tune, newline):
    planned = tune((MARKER + b"{{ '@hpc' }} - memlock unlimited\n").replace(b"\n", newline))
    assert planned.files[managed_files.PAM_LIMITS.path] == f"{MARKER.decode()}@hpc - memlock unlimited\n"
    assert "DefaultLimitMEMLOCK" in planned.files[managed_files.SYSTEMD_LIMITS[0].path]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (MARKER + b"{{ inventory_hostname }}", "'inventory_hostname' is undefined"),
        (MARKER + b"{{ 1 | to_json }}", "to_json"),
        (MARKER + b"{% if %}", "cannot be rendered"),
        (MARKER + b"{% include 'other.j2' %}", "cannot be rendered"),
        (b"* - memlock unlimited\n", "lacks the comment"),
        (b"\xef\xbb\xbf" + MARKER, "byte-order mark"),
        (MARKER.decode().encode("utf-16"), "Save it as UTF-8"),
        (b"#jinja2: trim_blocks: False\n" + MARKER, "Remove that line"),
    ],
)
def test_a_template_that_cannot_be_used_is_named_with_the_cause(tune, content, cause):
    (error,) = tune(content).errors
    assert NAME in error
    assert cause in error


@pytest.mark.parametrize(
    ("name", "remedy"),
    [("memlock_pam.conf.j2", f"nearest name is {NAME}"), ("memlock-pam.conf", NAME), ("nccl.conf.j2", "nccl_settings")],
)
def test_a_file_that_would_replace_nothing_is_refused(tune, name, remedy):
    with pytest.raises(InputError, match=remedy):
        tune(MARKER, name)


@pytest.mark.parametrize("name", ["README.md", f".{NAME}.swp", f"{NAME}~", f"._{NAME}"])
def test_notes_and_editors_files_are_let_be(tune, name):
    assert tune(b"\0", name).errors == []


def test_a_missing_directory_is_refused(host, tmp_path):
    with pytest.raises(InputError, match="Correct rdma_templates_dir"):
        step(host, "nccl", rdma_templates_dir=str(tmp_path / "absent"))
