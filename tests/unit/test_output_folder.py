"""On the controller, only a file that is still as we wrote it is replaced or deleted."""

import pytest

from plugins.plugin_utils._output import Output


def generate(folder, files, **options):
    with Output(folder, ["gpu01"], **options).opened() as output:
        output.replace_folders({"switches"}, {f"switches/{name}": text for name, text in files.items()})


def contents(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("[!.]*") if path.is_file()}


def test_what_is_no_longer_generated_goes_unless_it_was_edited_or_copied(tmp_path):
    generate(tmp_path, {"a": "ours", "b": "ours"})
    (tmp_path / "switches/b").write_text("edited")
    (tmp_path / "switches/a.copy").write_text("ours")
    generate(tmp_path, {})
    assert contents(tmp_path) == {"switches/b": "edited", "switches/a.copy": "ours"}


@pytest.mark.parametrize("was_ours", [True, False])
def test_an_edited_or_foreign_file_is_moved_before_it_is_replaced(tmp_path, capsys, was_ours):
    generate(tmp_path, {"a" if was_ours else "other": "old"})
    (tmp_path / "switches/a").write_text("the operator's")
    generate(tmp_path, {"a": "new"})
    generate(tmp_path, {"a": "newer"})
    (backup,) = (tmp_path / "backups").iterdir()
    assert contents(backup) == {"switches/a": "the operator's"}
    assert (tmp_path / "switches/a").read_text() == "newer"
    assert "Moved 1 file" in capsys.readouterr().out


def test_a_links_target_is_left_alone(tmp_path):
    (tmp_path / "out/switches").mkdir(parents=True)
    (tmp_path / "precious").write_text("the operator's")
    (tmp_path / "out/switches/a").symlink_to(tmp_path / "precious")
    generate(tmp_path / "out", {"a": "new"})
    assert (tmp_path / "precious").read_text() == "the operator's"


def test_check_mode_deletes_nothing(tmp_path):
    generate(tmp_path, {"a": "ours"})
    generate(tmp_path, {"b": "ours"}, deletes=False)
    assert sorted(contents(tmp_path)) == ["switches/a", "switches/b"]


def test_no_two_hosts_share_a_folder(tmp_path):
    names = ["a/b", "a_b", "..", "backups", "gpu01"]
    folders = list(map(Output(tmp_path, names).folder_of, names))
    assert len({*folders, "..", "backups"}) == len(names) + 2
    assert {"a_b", "gpu01"} <= set(folders)
