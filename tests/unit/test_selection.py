"""Which ports are rails. The numbered cases come from the field."""

import pytest

from lab import hosts
from lab.host_tree import IB, ROCE, HostTree
from lab.hosts import HGX_RAILS, chosen, conf_keys, findings, gpu_switches, ids, plan, provision, rails, subjects

EIGHT = [f"mlx5_{number}" for number in range(8)]


def test_infiniband_rails_among_ethernet_ports_are_healthy(host):
    hosts.hgx(host)
    hosts.working_stack(host)
    assert conf_keys(hosts.apply(host)) == {"NCCL_IB_HCA": "=" + ",".join(f"{name}:1" for name in HGX_RAILS)}
    assert findings(host) == []


def test_a_management_bond_is_left_out(host):
    rails(host, gpu_switches(host))
    host.nic("mlx5_bond_0", host.socket(0), ROCE, device="101f", address="198.51.100.2/24", default=True)
    planned = plan(host)
    assert chosen(planned) == EIGHT
    assert list(conf_keys(planned)) == ["NCCL_IB_HCA"]


def test_bonded_rails_get_advice_on_queue_pairs(host):
    switches = gpu_switches(host, 4)
    for switch in switches:
        host.gpu(switch)
    names = [f"mlx5_bond_{number}" for number in range(4)]
    rails(host, switches, ROCE, names)
    assert chosen(plan(host)) == names
    assert ids(plan(host).findings) == ["bond_queue_pairs"]
    assert plan(host, nccl_settings={"NCCL_IB_QPS_PER_CONNECTION": 2}).findings == []


def test_nvswitch_management_functions_are_not_checked(host):
    rails(host, gpu_switches(host, device="2901"), ROCE)
    first = host.nic("mlx5_8", host.socket(0), state="down", rate=100)
    for number in (9, 10, 11):
        host.nic(f"mlx5_{number}", first.bus, pci={"beside": first, "vpd": "SMDL=SW_MNG" if number == 10 else ""})
    hosts.working_stack(host)
    assert chosen(hosts.apply(host)) == EIGHT
    (found,) = findings(host)
    assert found.id == "nvswitch_management"
    assert found.severity == "info"
    assert "nvlsm, ib_umad not found" in found.remedy


def test_ports_of_the_same_model_that_are_not_near_are_left_out_with_the_reason(host):
    rails(host, [*gpu_switches(host, 4), host.socket(0), host.socket(1)])
    planned = plan(host)
    assert chosen(planned) == EIGHT[:4]
    assert set(planned.selection.left_out.values()) == {
        "shares no PCIe switch with a GPU, while ports of the same model do"
    }


def test_a_flat_vm_with_one_unreadable_device(host):
    bus = host.flat_bus()
    for _ in range(8):
        host.gpu(bus)
    names = [f"mlx5_ib{number}" for number in range(8)]
    rails(host, [bus] * 8, names=names, device="101c", rate=200)
    accelerated = host.nic("mlx5_an0", bus, ROCE, device="1018", rate=40)
    gid = host.path(f"{accelerated.directory}/infiniband/mlx5_an0/ports/1/gids/0")
    gid.unlink()
    gid.mkdir()
    assert chosen(plan(host)) == names
    assert plan(host).findings == []


def test_unrelated_networks_need_a_subnet(host):
    host.gpu(host.socket(0))
    for number, address in enumerate(["198.51.100.2/24", "169.254.1.1/16", "192.0.2.13/24"]):
        host.nic(f"mlx5_{number}", host.socket(0), ROCE, address=address)
    declared, undeclared = plan(host, rdma_fabric_subnets="192.0.2.0/24"), plan(host)
    assert chosen(declared) == ["mlx5_2"]
    assert declared.findings == []
    assert ids(undeclared.findings) == ["hca_ambiguous"]
    assert "mlx5_1" not in chosen(undeclared)


@pytest.mark.parametrize(
    ("vendor", "device", "name"),
    [
        *(("15b3", device, "mlx5_{}") for device in ("1013", "1017", "101b", "1021", "1023", "1025", "a2d6", "a2dc")),
        ("15b3", "1021", "rocep{}s0f0"),
        ("14e4", "1760", "bnxt_re{}"),
        ("8086", "1592", "irdma{}"),
        ("1dd8", "1002", "ionic_{}"),
        ("abcd", "0001", "unheard_of{}"),
    ],
)
def test_any_vendor_and_any_name(host, vendor, device, name):
    names = [name.format(number) for number in range(4)]
    rails(host, gpu_switches(host, 4), ROCE, names, vendor=vendor, device=device)
    host.nic("mlx5_99", host.socket(0), ROCE, address="198.51.100.2/24", default=True)
    assert chosen(plan(host)) == names


def test_virtual_functions_are_rails_in_a_guest_and_not_beside_their_parent(tmp_path):
    guest, metal = HostTree(tmp_path / "guest"), HostTree(tmp_path / "metal")
    guest.gpu(guest.flat_bus())
    guest.nic("mlx5_0", guest.flat_bus(), device="101e")
    (parent,) = rails(metal, gpu_switches(metal, 1))
    for number in (1, 2):
        virtual = metal.nic(f"mlx5_{number}", parent.bus, device="101e", pci={"beside": parent})
        metal.link(f"{virtual.directory}/physfn", parent.directory)
    assert chosen(plan(guest)) == chosen(plan(metal)) == ["mlx5_0"]


def multi_plane(host, own_address):
    """Each card has four planes, and a virtual function with an address. Returns the directories of those."""
    directories = []
    for number, switch in enumerate(gpu_switches(host, 2)):
        address = f"198.51.100.{number * 16 + 2}/28" if own_address else None
        parent = host.nic(f"pf{number}", switch, ROCE, device="1023", address=address)
        for plane in () if own_address else (2, 3, 4):
            host.port(f"pf{number}", parent, ROCE, number=plane, netdev=f"plane{number}{plane}")
        address = f"192.0.2.{number * 16 + 2}/28"
        virtual = host.nic(f"vf{number}", switch, ROCE, device="101e", pci={"beside": parent}, address=address)
        host.link(f"{virtual.directory}/physfn", parent.directory)
        directories.append(virtual.directory)
    return directories


@pytest.mark.parametrize(("own_address", "rail"), [(False, "vf"), (True, "pf")])
def test_a_virtual_function_is_the_rail_where_only_it_has_an_address(host, own_address, rail):
    multi_plane(host, own_address)
    provision(host)
    assert chosen(plan(host)) == [f"{rail}0", f"{rail}1"]
    assert findings(host) == []


def test_a_virtual_function_that_loses_its_address_is_still_the_rail(host):
    lost, _ = multi_plane(host, own_address=False)
    provision(host)
    for index in (2, 3):
        host.path(f"{lost}/infiniband/vf0/ports/1/gids/{index}").unlink()
    host.path("/proc/net/route").unlink()
    assert [(item.id, item.subject) for item in findings(host)] == [("gid_missing", "vf0:1")]


@pytest.mark.parametrize(
    ("gpu", "variables", "warnings"),
    [("2e12", {}, []), ("2e12", {"rdma_fabric_subnets": "169.254.0.0/16"}, []), ("2330", {}, ["gid_link_local"])],
    ids=["DGX Spark", "with its subnet declared", "a server whose DHCP may have failed"],
)
def test_rails_that_all_have_only_an_ipv4_link_local_address(host, gpu, variables, warnings):
    host.gpu(host.socket(0), device=gpu)
    for number in (0, 1):
        dark = host.nic(f"rocep{number}f0", host.socket(0), ROCE, state="down")
        host.nic(f"rocep{number}f1", host.socket(0), ROCE, pci={"beside": dark}, address=f"169.254.{number}.9/16")
    provision(host, **variables)
    targets = {port.device: (gid.index, str(gid.address)) for port, gid in plan(host, **variables).gids.targets.items()}
    assert targets == {"rocep0f1": (3, "169.254.0.9"), "rocep1f1": (3, "169.254.1.9")}
    found = [item.id for item in findings(host, **variables) if item.severity != "info"]
    assert [name for name in found if name != "gpudirect_off" or gpu == "2e12"] == warnings


def test_a_device_with_two_ports_lists_both(host):
    (function,) = rails(host, gpu_switches(host, 1), names=["mlx4_0"])
    host.port("mlx4_0", function, IB, number=2)
    assert plan(host).hca == "=mlx4_0:1,mlx4_0:2"


def test_with_no_switch_the_wider_card_wins_whatever_its_rate(host):
    for socket in (0, 1):
        host.gpu(host.socket(socket), device="2342")
        host.nic(f"ibp{socket}", host.socket(socket), rate=10)
        host.nic(f"roce{socket}", host.socket(socket), ROCE, device="101f", pci={"speed": 16, "width": 8})
    assert chosen(plan(host)) == ["ibp0", "ibp1"]


def test_amd_gpus_get_the_same_file_and_no_peermem_finding(host):
    rails(host, gpu_switches(host, 2, vendor="1002", device="74a1", pci_class="120000"))
    host.nic("mlx5_2", host.socket(0))
    assert chosen(hosts.apply(host)) == EIGHT[:2]
    assert findings(host) == []


def test_a_workstations_only_port_is_used_with_a_warning(host):
    host.gpu(host.socket(0))
    host.nic("mlx5_0", host.socket(0), ROCE, address="192.0.2.2/24", default=True)
    assert chosen(plan(host)) == ["mlx5_0"]
    assert ids(plan(host).findings) == ["hca_ambiguous"]


def test_a_rail_may_carry_the_default_route(host):
    rails(host, gpu_switches(host, 4), ROCE, odd={0: {"default": True}})
    assert chosen(plan(host)) == EIGHT[:4]


def test_a_default_route_over_a_bridge_on_a_bond_marks_management(host):
    host.gpu(host.socket(0))
    host.nic("mlx5_0", host.socket(0), ROCE, netdev="eth0")
    host.netdev("bond0", kind="bond", on=["eth0"])
    host.netdev("br0", kind="bridge", on=["bond0"], address="198.51.100.2/24", default=True)
    host.nic("mlx5_1", host.socket(0), ROCE, address="192.0.2.2/24")
    assert chosen(plan(host)) == ["mlx5_1"]


def test_efa_gets_no_list(host):
    host.gpu(host.socket(0))
    host.nic("rdmap16s27", host.socket(0), "Unknown", vendor="1d0f", device="efa1")
    assert conf_keys(plan(host)) == {}
    assert ids(plan(host).findings) == ["efa_plugin_needed"]


def test_a_tie_between_link_layers_is_no_safe_plan_until_a_model_is_named(host):
    switches = gpu_switches(host, 2)
    rails(host, switches)
    rails(host, switches, ROCE, ["mlx5_2", "mlx5_3"])
    assert plan(host).conf is None
    assert "rdma_nic_model" in plan(host).blockers[0].remedy
    assert chosen(plan(host, rdma_nic_model="cx7_roce")) == ["mlx5_2", "mlx5_3"]
    assert chosen(plan(host, rdma_nic_model="cx7_ib")) == ["mlx5_0", "mlx5_1"]


def test_a_port_is_excluded_by_name_netdev_or_address(host):
    functions = rails(host, gpu_switches(host, 4), odd={1: {"netdev": "ib1"}})
    assert chosen(plan(host, rdma_exclude=["mlx5_0", "ib1", functions[2].address])) == ["mlx5_3"]


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"rdma_nic_model": "cx5_ib"}, "no_rdma_device"),
        ({"rdma_expected_rails": 9}, "rail_missing"),
        ({"rdma_expected_rails": 7}, "no_safe_plan"),
    ],
)
def test_a_declaration_that_the_host_contradicts_gives_no_file(host, variables, cause):
    hosts.hgx(host)
    planned = plan(host, **variables)
    assert planned.conf is None
    assert ids(planned.blockers) == [cause]


def test_more_ports_than_nccl_takes_are_refused(host):
    rails(host, [host.flat_bus()] * 33)
    assert ids(plan(host).blockers) == ["no_safe_plan"]


def test_with_no_hardware_only_a_named_model_gives_a_file(host):
    assert ids(plan(host).blockers) == ["no_rdma_device"]
    assert conf_keys(plan(host, rdma_nic_model="cx7_ib")) == {"NCCL_IB_HCA": "mlx5"}
    assert conf_keys(plan(host, rdma_nic_model="cx6_roce")) == {"NCCL_IB_HCA": "mlx5", "NCCL_IB_GID_INDEX": "3"}
    profiles = {"thor_roce": {"hca": "bnxt_re", "gid_index": 5}}
    assert conf_keys(plan(host, rdma_nic_model="thor_roce", nccl_nic_profiles=profiles)) == {
        "NCCL_IB_HCA": "bnxt_re",
        "NCCL_IB_GID_INDEX": "5",
    }


def test_a_gpu_whose_nearest_rail_is_across_sockets_is_named(host):
    rails(host, gpu_switches(host, 1))
    far = host.gpu(host.socket(1))
    assert subjects(findings(host), "gpu_far_from_nic") == [far.address]


class TestOverride:
    @pytest.fixture(autouse=True)
    def _hgx(self, host):
        hosts.hgx(host)

    def test_a_name_that_is_also_a_prefix(self, host):
        planned = plan(host, nccl_ib_hca="mlx5_1:1")
        assert conf_keys(planned)["NCCL_IB_HCA"] == "mlx5_1:1"
        assert subjects(planned.findings, "hca_ambiguous") == ["mlx5_10:1, mlx5_11:1"]

    @pytest.mark.parametrize(
        ("value", "corrected"),
        [
            ("^=mlx5_8,^=mlx5_14", "^=mlx5_8,mlx5_14"),
            ("=^mlx5_8", "^=mlx5_8"),
            ('"mlx5_0"', "mlx5_0"),
            ("mlx4", "=" + ",".join(f"{name}:1" for name in HGX_RAILS)),
        ],
    )
    def test_is_refused_with_the_corrected_form(self, host, value, corrected):
        planned = plan(host, nccl_ib_hca=value)
        assert planned.conf is None
        assert planned.blockers[0].remedy == f"Write {corrected}"

    def test_a_bare_prefix_is_written_as_given_with_a_warning(self, host):
        planned = plan(host, nccl_ib_hca="mlx5")
        assert conf_keys(planned) == {"NCCL_IB_HCA": "mlx5"}
        assert ids(planned.findings) == ["hca_ambiguous"]
        assert chosen(planned) == HGX_RAILS

    @pytest.mark.parametrize("value", [["mlx5_0", "mlx5_3"], "mlx5_0, mlx5_3", "['mlx5_0', 'mlx5_3']"])
    def test_a_list_becomes_exact_names(self, host, value):
        assert plan(host, nccl_ib_hca=value).hca == "=mlx5_0:1,mlx5_3:1"

    def test_two_link_layers_are_refused(self, host):
        assert "both InfiniBand and RoCE" in plan(host, nccl_ib_hca=["mlx5_0", "mlx5_1"]).blockers[0].message
