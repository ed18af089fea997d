"""The writer that the module rdma_files and the gpufabric command share, and the table of managed files."""

import contextlib
import itertools
import os
import sys

import pytest

from plugins.module_utils._gpufabric import managed_files, writer
from plugins.module_utils._gpufabric.common import InputError
from plugins.plugin_utils._controller.work import templates


def mode(path):
    return oct(path.stat().st_mode & 0o7777)


def test_new_files_and_directories_get_their_modes_under_a_strict_umask(tmp_path):
    file, umask = tmp_path / "ucx/conf.d/ucx.conf", os.umask(0o077)
    try:
        writer.replace(str(file), "text")
    finally:
        os.umask(umask)
    assert [mode(path) for path in (file, file.parent, file.parent.parent)] == ["0o644", "0o755", "0o755"]


def test_a_replaced_file_keeps_its_extended_attributes_and_gets_a_new_time(tmp_path):
    file = tmp_path / "nccl.conf"
    file.write_text("old")
    os.utime(file, (0, 0))
    try:
        os.setxattr(file, "user.label", b"kept")
    except OSError:
        pytest.skip("this file system has no extended attributes")
    writer.replace(str(file), "new")
    assert (file.read_text(), os.getxattr(file, "user.label")) == ("new", b"kept")
    assert file.stat().st_mtime > 0


def test_each_copy_is_kept_out_of_sight_of_other_users_and_without_the_secret(tmp_path):
    file, backups = tmp_path / "doca.list", tmp_path / "backups"
    for text in ("first", "second hunter2"):
        file.write_text(text)
        writer.back_up(str(file), "/etc/doca.list", ["hunter2"], str(backups))
    copies = {path.name: path.read_text() for path in (backups / "etc").iterdir()}
    assert copies == {"doca.list.~1~": "first", "doca.list": "second <secret>"}
    assert mode(backups) == "0o700"


def test_a_file_that_cannot_be_copied_is_named(tmp_path):
    file = tmp_path / "nccl.conf"
    file.write_text("edited")
    (tmp_path / "etc").touch()
    with pytest.raises(InputError, match=f"{file} cannot be backed up"):
        writer.back_up(str(file), "/etc/nccl.conf", backups=str(tmp_path))


def killed_at_line(number, work):
    """Run `work` in a process that dies at that line of the writer, with no clean-up. Return whether it died."""
    lines = itertools.count()

    def trace(frame, _event, _argument):
        if frame.f_code.co_filename != writer.__file__:
            return None
        return os._exit(9) if next(lines) == number else trace

    if (child := os.fork()) == 0:
        with contextlib.suppress(BaseException):
            sys.settrace(trace)
            work()
            os._exit(0)
        os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, 9)
    return status == 9


def test_a_kill_at_any_line_loses_neither_an_edit_nor_an_earlier_copy(tmp_path):
    for number in itertools.count():
        file, backups = tmp_path / f"{number}/limits.conf", tmp_path / f"{number}/backups"
        writer.replace(str(file), "edited")
        writer.replace(str(backups / "limits.conf"), "earlier edit")

        def work(file=file, backups=backups):
            writer.back_up(str(file), "/limits.conf", backups=str(backups))
            writer.replace(str(file), "new")

        died = killed_at_line(number, work)
        assert file.read_text() in (("edited", "new") if died else ("new",))
        assert {path.read_text() for path in (file, *backups.glob("limits*"))} >= {"edited", "earlier edit"}
        if not died:
            break
    assert number > 50


def test_each_row_has_its_template_in_its_own_role():
    for row in managed_files.FILES:
        if row.template:
            assert templates.OURS[row.template].parents[1].name == row.role, row.path


@pytest.mark.parametrize("row", managed_files.FILES, ids=lambda row: row.path)
def test_a_path_leads_back_to_the_rules_of_its_row(row):
    found = managed_files.at(row.named("x").path)
    assert (found.group, found.follows_link, found.mode) == (row.group, row.follows_link, row.mode)
