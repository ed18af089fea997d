"""Which cards are burned, and how a burn is guarded. The tool is a stand-in."""

import hashlib
import io
import json
import zipfile
from dataclasses import replace

import pytest

from lab import hosts
from lab.shell import LAB
from lab.steps import as_host, commands, write_files
from plugins.module_utils._gpufabric import flint
from plugins.module_utils._gpufabric.checks.verdict import verify
from plugins.module_utils._gpufabric.common import InputError
from plugins.module_utils._gpufabric.probe.host import probe
from plugins.module_utils._gpufabric.settings.variables import Settings, normalise
from plugins.module_utils._gpufabric.state.reboot import reboot_causes
from plugins.plugin_utils._controller.run import chain
from plugins.plugin_utils._controller.run.progress import Memory, Run

PSID, OLD, NEW, SHA = "MT_0000000838", "28.47.1026", "28.48.1000", "a" * 64
TOOL, CARD = str(LAB / "standins/flint.py"), "0000:18:00.0"
BOOT = "/proc/sys/kernel/random/boot_id"


def plan(host, version=NEW, psid=PSID, has_tool=True, **variables):
    variables.setdefault("nic_firmware_images", [{"src": "fw.bin", "sha256": SHA}])
    answer = {"psid": psid, "version": version} if has_tool else None
    seen = replace(as_host(host, **variables), examine_firmware=lambda _: answer)
    return chain.plan_steps(seen, ["nic_firmware"])["nic_firmware"]


def burned(planned):
    return [command.split()[2] for command in commands(planned)]


@pytest.fixture
def card(host):
    """It has two functions and a VF, and beside it is a card with another PSID."""
    host.write(BOOT, "first")
    first = host.nic("mlx5_0", host.socket(0))
    host.nic("mlx5_1", first.bus, pci={"beside": first})
    virtual = host.nic("mlx5_2", first.bus, device="101e")
    host.link(f"{virtual.directory}/physfn", first.directory)
    host.nic("mlx5_3", host.socket(0))
    host.write("/sys/class/infiniband/mlx5_3/board_id", "DEL0000000027")
    return first.address


def test_each_card_of_the_psid_is_burned_once_and_then_needs_one_reboot(host, card):
    planned = plan(host)
    assert (burned(planned), planned.disruptive) == ([card], True)
    write_files(host, planned)
    assert plan(host, has_tool=False).items == []
    assert "nic_firmware" in reboot_causes(probe(str(host.root)))
    host.write(BOOT, "second")
    for name in ("mlx5_0", "mlx5_1", "mlx5_2"):
        host.write(f"/sys/class/infiniband/{name}/fw_ver", NEW)
    assert (plan(host).items, plan(host).errors, reboot_causes(probe(str(host.root)))) == ([], [], {})


def test_the_reboot_is_the_one_that_the_peermem_role_takes(host, card):
    hosts.working_stack(host)

    def reboots():
        run = Run(as_host(host, nic_firmware_images=[{"src": "fw.bin", "sha256": SHA}]), Memory())
        return run.start("peermem_build").reboot

    assert not reboots()
    write_files(host, plan(host))
    assert reboots() == f"new firmware was burned to {card}"
    assert Run(as_host(host, nic_firmware_images=[{"src": "a", "sha256": SHA}]), Memory()).start("nic_firmware").reboot


def test_firmware_that_a_reboot_did_not_start_fails_the_host_and_is_not_burned_again(host, card):
    write_files(host, plan(host))
    host.write(BOOT, "second")
    planned, facts = plan(host), probe(str(host.root))
    assert "Power the host off and on" in planned.errors[0]
    assert (burned(planned), reboot_causes(facts)) == ([], {})
    assert ("firmware_old", card) in {(item["id"], item["subject"]) for item in verify(facts, Settings())["findings"]}


def test_a_card_that_replaces_a_burned_one_is_burned_too(host, card):
    write_files(host, plan(host))
    host.write(BOOT, "second")
    for name in ("mlx5_0", "mlx5_1"):
        host.write(f"/sys/class/infiniband/{name}/node_guid", "a088:c203:0000:0099")
    assert burned(plan(host)) == [card]


@pytest.mark.parametrize(("version", "psid"), [(OLD, PSID), ("28.9.9999", PSID), (NEW, "MT_0000000999")])
def test_the_same_or_an_older_version_or_another_psid_burns_nothing(host, card, version, psid):
    planned = plan(host, version, psid)
    assert (burned(planned), planned.disruptive, planned.errors) == ([], False, [])


def test_a_downgrade_must_be_asked_for(host, card):
    assert burned(plan(host, "28.43.8002", nic_firmware_allow_downgrade=True)) == [card]


def test_without_images_nothing_is_done(host, card):
    assert plan(host, nic_firmware_images=[]).items == []


@pytest.mark.parametrize(("device", "said"), [("a2dc", "BlueField"), ("101e", "virtual"), ("101c", "virtual")])
def test_other_kinds_of_card_are_refused(host, device, said):
    host.nic("mlx5_0", host.socket(0), device=device)
    planned = plan(host)
    assert said in planned.errors[0]
    assert burned(planned) == []


def test_a_card_that_manages_nvswitches_is_refused(host):
    host.nic("mlx5_0", host.socket(0), pci={"vpd": b"\x82\x00\x00\x90\x10\x00VA\x0dSMDL=SW_MNG"})
    assert "NVSwitches" in plan(host).errors[0]


def test_two_images_for_one_psid_or_a_missing_tool_stop_the_run(host, card):
    two = [{"src": "a", "sha256": SHA}, {"src": "b", "sha256": "b" * 64}]
    assert "several images" in plan(host, nic_firmware_images=two).errors[0]
    assert "Install mft or mstflint" in plan(host, has_tool=False).errors[0]


@pytest.mark.parametrize("entry", [{"src": "fw.bin"}, {"src": "fw.bin", "sha256": "abc"}, "fw.bin"])
def test_an_image_needs_its_checksum(entry):
    with pytest.raises(InputError, match="nic_firmware_images"):
        normalise({"nic_firmware_images": [entry]})


def zipped(**files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in files.items():
            archive.writestr(f"{name}.bin", content)
    return data.getvalue()


def test_an_image_is_checked_and_unpacked():
    def checked(data):
        return flint.checked_image(data, hashlib.sha256(data).hexdigest(), "It")

    assert checked(b"image") == checked(zipped(one="image")) == b"image"
    with pytest.raises(InputError, match="has the SHA-256"):
        flint.checked_image(b"image", SHA, "It")
    with pytest.raises(InputError, match="holds 2"):
        checked(zipped(one="a", two="b"))
    with pytest.raises(InputError, match="damaged zip"):
        checked(zipped(one="image")[:40])


@pytest.fixture
def burn(tmp_path, monkeypatch):
    """Burns NEW to a card in that state, and returns how often its flash was written."""
    monkeypatch.setenv("LAB_CARDS", str(tmp_path))
    (tmp_path / "fw.bin").write_text(f"{PSID} {NEW}")

    def run(allow_downgrade=False, **state):
        (tmp_path / CARD).write_text(json.dumps({"psid": PSID, "flash": OLD, "running": OLD, **state}))
        path = str(tmp_path / "fw.bin")
        flint.burn(TOOL, CARD, path, flint.examine(TOOL, path), allow_downgrade=allow_downgrade)
        return json.loads((tmp_path / CARD).read_text()).get("burns", 0)

    return run


def test_the_flash_is_written_only_if_it_lacks_the_version(burn):
    assert [burn(), burn(flash=NEW), burn(flash="28.47.2000"), burn(True, flash="28.49.1014")] == [1, 0, 1, 1]


@pytest.mark.parametrize(
    ("state", "said"),
    [({"psid": "MT_1"}, "has the PSID MT_1"), ({"flash": "28.49.1014"}, "newer"), ({"is_broken": True}, "Bad param")],
)
def test_the_card_itself_is_asked_before_a_burn_and_a_failure_has_the_tools_words(burn, state, said):
    with pytest.raises(InputError, match=said):
        burn(**state)
