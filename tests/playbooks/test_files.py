"""The action and module rdma_files, on files of a temporary directory."""

import json
import sys

import pytest

from lab import playbook


@pytest.fixture
def apply(tmp_path):
    """Runs the module on these pending files, with none of the backups that go to /var/backups."""

    def run(files, *options, task=None, **keywords):
        host = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
        (tmp_path / "hosts.json").write_text(json.dumps({"all": {"hosts": {"node": host}}}))
        play = {"hosts": "all", "gather_facts": False, "tasks": [{"gpufabric.rdma.rdma_files": task}]}
        (tmp_path / "play.yml").write_text(json.dumps([play]))
        pending = [{"group": "configuration", "mode": "0644", **file, "path": str(file["path"])} for file in files]
        inventory, state = tmp_path / "hosts.json", {"files": pending}
        return playbook.play(tmp_path / "play.yml", inventory, *options, cwd=tmp_path, _rdma_run=state, **keywords)

    return run


def test_check_mode_shows_each_diff_and_changes_nothing(apply, tmp_path):
    old, new, unwanted = (tmp_path / name for name in ("old.conf", "etc/new.conf", "unwanted.conf"))
    old.write_text("size=1\n")
    unwanted.touch()
    files = [{"path": old, "content": "size=2\n"}, {"path": new, "content": "fresh\n"}, {"path": unwanted}]
    run = apply(files, "--check", "--diff")
    assert {"-size=1", "+size=2", "+fresh", f"{unwanted} is deleted."} <= set(run.output.splitlines())
    assert (old.read_text(), new.parent.exists(), unwanted.exists()) == ("size=1\n", False, True)
    assert run.count("changed") == 1
    assert f"Would write {old}, {new}. Would delete {unwanted}." in apply(files, "--check").text

    assert f"Wrote {old}, {new}. Deleted {unwanted}." in apply(files).text
    assert (old.read_text(), new.read_text(), unwanted.exists()) == ("size=2\n", "fresh\n", False)
    assert apply(files).count("changed") == 0


def test_a_task_keeps_to_its_groups_and_follows_only_the_links_that_it_should(apply, tmp_path):
    target, followed, replaced, record = (tmp_path / name for name in ("target", "followed", "replaced", "record"))
    target.write_text("theirs\n")
    followed.symlink_to(target)
    replaced.symlink_to(target)
    record.touch()
    files = [
        {"path": followed, "content": "shared\n", "follow": True, "back_up_beside": True},
        {"path": replaced, "content": "alone\n"},
        {"path": record, "group": "records"},
        {"path": tmp_path / "lock", "content": "later\n", "group": "locks"},
    ]
    apply(files, task={"write": ["configuration", "records"], "delete": ["locks"]})
    assert (followed.is_symlink(), target.read_text()) == (True, "shared\n")
    assert (replaced.is_symlink(), replaced.read_text()) == (False, "alone\n")
    assert [copy.read_text() for copy in tmp_path.glob("target.*~")] == ["theirs\n"]
    assert (record.exists(), (tmp_path / "lock").exists()) == (True, False)


def test_a_file_that_its_program_refuses_stays_as_it_was_and_stops_the_later_ones(apply, tmp_path):
    conf, record = tmp_path / "dnsmasq.conf", tmp_path / "record"
    conf.write_text("good\n")
    files = [{"path": conf, "content": "bad\n", "validate": "grep -q good %s"}, {"path": record, "content": "done\n"}]
    assert f"{conf} is left as it is" in apply(files, fails=True).text
    assert (conf.read_text(), record.exists(), list(tmp_path.glob(".gpufabric*"))) == ("good\n", False, [])


def test_a_password_reaches_its_file_and_no_output(apply, tmp_path):
    login = tmp_path / "auth.conf"
    login.write_text("password earlier-one\n")
    template = playbook.CHECKOUT / "roles/ofed/templates/doca-auth.conf.j2"
    secret = {"template": str(template), "variables": {"url": "http://mirror"}}
    files = [{"path": login, "content": "placeholder", "secret": secret, "hide_diff": True, "mode": "0600"}]
    run = apply(files, "--diff", "-vvvv", rdma_mirror_username="ops", rdma_mirror_password="hunter2")
    assert "\npassword hunter2\n" in login.read_text()
    assert login.stat().st_mode & 0o777 == 0o600
    assert "earlier-one" not in run.output
    assert [line for line in run.output.splitlines() if "hunter2" in line and not line.startswith("extra_vars")] == []
