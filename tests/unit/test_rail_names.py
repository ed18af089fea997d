"""`rdma_rail_names`."""

import subprocess

import pytest

from lab import hosts
from lab.host_tree import IB, ROCE, HostTree
from lab.steps import as_host, commands, step, write_files
from plugins.module_utils._gpufabric import managed_files, paths
from plugins.plugin_utils._controller.run.progress import Memory, Run

NAMES = {"rdma_rail_names": True}
SCRIPT = managed_files.NAMING_SCRIPT.path


def build(root, names, **options):
    host = HostTree(root)
    return host, hosts.new_roce_host(host, len(names), names=names, **options)


@pytest.fixture
def named(tmp_path):
    """A host as it is after site has named its rails, which were mlx5_0 and mlx5_1, or en0 and en1."""
    before, _ = build(tmp_path / "before", ["mlx5_0", "mlx5_1"], odd={n: {"netdev": f"en{n}"} for n in (0, 1)})
    after, _ = build(tmp_path / "after", ["mlx5_rail0", "mlx5_rail1"], odd={n: {"netdev": f"rail{n}"} for n in (0, 1)})
    write_files(after, step(before, "fabric_network", **NAMES))
    return after


def test_hosts_of_two_batches_get_one_list(tmp_path):
    for batch, names in enumerate((["mlx5_4", "mlx5_0"], ["rocep24s0", "rocep64s0"])):
        host, _ = build(tmp_path / str(batch), names)
        planned = step(host, "fabric_network", **NAMES)
        assert planned.disruptive
        assert [device["name"] for device in planned.facts_after["devices"] if device["pci"]] in (
            ["mlx5_rail0", "mlx5_rail1"],
            ["mlx5_rail1", "mlx5_rail0"],
        )
        assert f"rdma dev set {names[0]} name mlx5_rail0" in commands(planned)
        assert {"rail0", "rail1", "eth0"} == planned.facts_after["netdevs"].keys()
        assert "Name=rail1\n" in planned.files["/etc/systemd/network/04-gpufabric-rail1.link"]


def test_a_named_host_is_converged_and_passes_the_comparison(named):
    assert step(named, "fabric_network", **NAMES).items == []
    assert "network_drift" not in hosts.ids(hosts.findings(named, **NAMES))


def test_verify_names_a_device_that_lacks_its_name(tmp_path):
    host, _ = build(tmp_path, ["mlx5_rail0", "mlx5_1"])
    assert hosts.subjects(hosts.findings(host, **NAMES), "network_drift") == ["mlx5_1"]


@pytest.mark.parametrize("name", ["fabric_network", "remove_rails"])
def test_the_earlier_names_come_back(named, name):
    planned = step(named, name, rdma_rail_names=name == "remove_rails")
    assert {"rdma dev set mlx5_rail1 name mlx5_1", "ip link set dev rail1 name en1"} <= set(commands(planned))
    deleted = {str(item) for item in planned.items if str(item).startswith("delete")}
    assert deleted == {
        f"delete {path}"
        for path in (
            SCRIPT,
            managed_files.NAMING_RULE.path,
            *(f"/etc/systemd/network/04-gpufabric-rail{n}.link" for n in (0, 1)),
        )
    }


def test_an_earlier_name_that_the_kernel_has_reused_takes_a_reboot(named):
    named.nic("mlx5_0", named.socket(0), IB, device="101b")
    planned = step(named, "fabric_network")
    assert "mlx5_rail0" in planned.reboot
    assert "mlx5_rail0" not in " ".join(commands(planned))
    assert step(named, "remove_rails").reboot == ""


def test_rails_that_trade_names_go_by_way_of_spare_ones(tmp_path):
    host, _ = build(tmp_path, ["mlx5_rail1", "mlx5_rail0"])
    held = {"mlx5_rail1": 0, "mlx5_rail0": 1}
    for words in map(str.split, commands(step(host, "fabric_network", **NAMES))):
        if words[0] == "rdma":
            assert words[5] not in held
            held[words[5]] = held.pop(words[3])
    assert held == {"mlx5_rail0": 0, "mlx5_rail1": 1}


def test_a_busy_host_is_deferred(tmp_path):
    host, _ = build(tmp_path, ["mlx5_0", "mlx5_1"])
    hosts.start_process(host, "python3", holds="/dev/infiniband/uverbs0")
    now = Run(as_host(host, **NAMES), Memory(rehearsed=True)).start("fabric_network")
    assert "python3" in now.memory.deferred
    assert now.items == []


def test_an_interface_that_the_hosts_own_configuration_addresses_keeps_its_name(host):
    hosts.hgx(host, ROCE)
    planned = step(host, "fabric_network", **NAMES)
    assert {command.split()[0] for command in commands(planned)} == {"rdma"}
    assert not any(path.endswith(".link") for path in planned.files)
    assert "is not renamed to rail0" in planned.notes[0]


@pytest.mark.parametrize("interface", ["en1", "rail1"])
def test_a_list_may_name_a_rail_as_it_was_or_as_it_will_be(named, tmp_path, interface):
    before, _ = build(tmp_path / "new", ["mlx5_0", "mlx5_1"], odd={n: {"netdev": f"en{n}"} for n in (0, 1)})
    rails = [{"interface": interface, "address": "192.0.2.10/24"}]
    for host in (before, named):
        planned = step(host, "fabric_network", fabric_network_rails=rails, **NAMES)
        assert "Address=192.0.2.10/24" in planned.files["/etc/systemd/network/05-gpufabric-rail1.network"]


@pytest.mark.parametrize(
    ("variables", "remedy"),
    [
        ({"nccl_ib_hca": "=mlx5_0,mlx5_1"}, "Write the new names, such as mlx5_rail0"),
        ({"rdma_exclude": "mlx5_9"}, "in its place"),
        ({"nccl_ib_hca": "=mlx5_rail0,mlx5_rail1"}, None),
    ],
)
def test_a_variable_that_goes_by_the_old_names_is_refused(tmp_path, variables, remedy):
    host, _ = build(tmp_path, ["mlx5_0", "mlx5_1"], state="active")
    host.nic("mlx5_9", host.socket(0), ROCE, device="101d")
    errors = step(host, "fabric_network", **NAMES, **variables).errors
    assert [remedy in error for error in errors] == ([True] if remedy else [])


def test_nccl_conf_follows_even_if_only_the_network_role_runs(tmp_path):
    before, after = HostTree(tmp_path / "before"), HostTree(tmp_path / "after")
    for host, names in ((before, ["mlx5_0", "mlx5_1"]), (after, ["mlx5_rail0", "mlx5_rail1"])):
        hosts.rails(host, hosts.gpu_switches(host, 2), IB, names)
    after.write(paths.NCCL_CONF, hosts.apply(before).conf.encode())
    assert step(after, "fabric_network", **NAMES).next_step == "nccl"
    hosts.apply(after)
    assert step(after, "fabric_network", **NAMES).next_step == ""


def test_udevs_script_renames_each_rail_by_its_pci_address_and_nothing_else(host, tmp_path):
    first, _ = hosts.rails(host, hosts.gpu_switches(host, 2), IB, ["ibp24s0", "mlx5_rail1"])
    virtual = host.nic("mlx5_0", first.bus, IB, device="101e", pci={"beside": first})
    host.link(f"{virtual.directory}/physfn", first.directory)
    script = step(host, "fabric_network", **NAMES).files[SCRIPT].replace("/sys/", f"{host.root}/sys/")
    ran = subprocess.run(["sh", "-c", f'rdma() {{ echo "$@"; }}\n{script}'], capture_output=True, text=True, check=True)
    assert ran.stdout == "dev set ibp24s0 name mlx5_rail0\n"
