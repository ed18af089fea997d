"""A diagnosis for each fault."""

import shutil

import pytest

from lab import hosts
from lab.host_tree import ROCE, STATES, config_space
from lab.hosts import HGX_RAILS, chosen, findings, gpu_switches, ids, only, plan, provision, rails, subjects
from plugins.module_utils._gpufabric import paths
from plugins.module_utils._gpufabric.checks.verdict import verify
from plugins.module_utils._gpufabric.probe.host import probe
from plugins.module_utils._gpufabric.settings.variables import normalise


def set_state(host, name, state, **files):
    logical, physical = STATES[state]
    host.files(f"/sys/class/infiniband/{name}/ports/1", state=logical, phys_state=physical, **files)


class TestLinks:
    def test_a_down_rail_stays_listed(self, host):
        hosts.hgx(host, odd={2: {"state": "down"}})
        provision(host)
        assert chosen(plan(host)) == HGX_RAILS
        assert only(host).id == "port_down"
        assert only(host).subject == "mlx5_4:1"

    def test_init_points_at_the_subnet_manager(self, host):
        hosts.hgx(host, odd={0: {"state": "init"}})
        provision(host)
        assert only(host).id == "port_initializing"
        assert "subnet manager" in only(host).remedy

    def test_a_slow_rail_and_a_narrow_slot(self, host):
        hosts.hgx(host, odd={0: {"rate": 200}, 1: {"pci": {"current_link_width": 8}}})
        provision(host)
        assert [(item.id, item.subject) for item in findings(host)] == [
            ("rate_low", "mlx5_0:1"),
            ("pcie_degraded", "mlx5_3:1"),
        ]

    def test_a_second_port_is_uncabled_until_it_has_been_seen_up(self, host):
        (first,) = rails(host, gpu_switches(host, 1))
        host.nic("mlx5_1", first.bus, state="down", pci={"beside": first})
        provision(host)
        assert only(host).id == "port_uncabled"
        assert only(host).severity == "info"
        set_state(host, "mlx5_1", "active")
        hosts.apply(host)
        set_state(host, "mlx5_1", "down")
        assert only(host).id == "port_down"

    def test_a_rail_lent_to_a_pod_is_no_fault(self, host):
        functions = rails(host, gpu_switches(host, 2), ROCE, odd={1: {"gids": [], "address": None}})
        shutil.rmtree(host.path(f"{functions[1].directory}/net"))
        provision(host)
        assert chosen(plan(host)) == ["mlx5_0", "mlx5_1"]
        assert only(host).id == "rail_lent"
        assert only(host).severity == "info"

    def test_a_waived_error_stays_in_sight_and_fails_nothing(self, host):
        hosts.hgx(host, odd={0: {"rate": 200}})
        provision(host)
        assert only(host, verify_ignore="rate_low").severity == "info"
        assert verify(probe(str(host.root)), normalise({"verify_ignore": ["rate_low"]}))["passed"]


class TestOutages:
    def test_one_plane_goes_down(self, host):
        switches = gpu_switches(host)
        for plane in (0, 1):
            names = [f"mlx5_{2 * number + plane}" for number in range(8)]
            addresses = {number: {"address": f"fd02:{plane}:{number}::1/64"} for number in range(8)}
            rails(host, switches, ROCE, names, addresses, device="1023")
        provision(host)
        before = plan(host).conf
        for name in names:
            set_state(host, name, "down")
        assert plan(host).conf == before
        assert len(plan(host).rails) == 16
        assert ids(findings(host)) == ["port_down"] * 8

    def test_every_rail_is_down_and_misreports_its_rate(self, host):
        hosts.hgx(host)
        provision(host)
        for name in HGX_RAILS:
            set_state(host, name, "down", rate="40 Gb/sec (4X QDR)")
        assert chosen(plan(host)) == HGX_RAILS
        assert plan(host).conf is None
        assert ids(findings(host)) == ["port_down"] * 8

    def test_a_nic_falls_off_the_bus_and_names_shift(self, host):
        functions = rails(host, gpu_switches(host, 4))
        provision(host)
        shutil.rmtree(host.path(functions[1].directory))
        devices = host.path("/sys/class/infiniband")
        for number in (1, 2):
            (devices / f"mlx5_{number + 1}").replace(devices / f"mlx5_{number}")
        assert subjects(findings(host), "rail_missing") == [functions[1].address]
        hosts.apply(host)
        assert subjects(findings(host), "rail_missing") == [functions[1].address]
        hosts.apply(host, rdma_accept_rails=True)
        assert ids(findings(host)) == ["gpudirect_off"]  # the GPU that lost its rail

    def test_with_no_record_a_gpu_that_lacks_its_rail_is_named(self, host):
        rails(host, gpu_switches(host)[:7])
        assert len(subjects(findings(host), "gpu_far_from_nic")) == 1

    @pytest.mark.parametrize("text", ["", "{", '{"schema": 1}', '{"schema": 99, "rails": []}'])
    def test_a_record_that_cannot_be_read_is_reported_and_kept(self, host, text):
        hosts.hgx(host)
        host.write(paths.RAIL_RECORD, text)
        planned = plan(host)
        assert ids(planned.findings) == ["unreadable"]
        assert planned.record.updated(planned.rails) is None


class TestStack:
    @pytest.fixture(autouse=True)
    def _rails(self, host):
        self.functions = rails(host, gpu_switches(host, 2))
        hosts.apply(host)

    def test_a_driver_built_before_ofed(self, host):
        hosts.ofed(host)
        hosts.driver(host, stub=True)
        assert only(host).id == "peermem_stub"

    def test_ofed_built_for_another_kernel(self, host):
        hosts.ofed(host, kernel="6.8.0-31-generic")
        hosts.driver(host)
        assert only(host).id == "peermem_mismatch"
        assert "6.8.0-31-generic" in only(host).message

    def test_only_the_loaded_module_means_legacy(self, host):
        hosts.working_stack(host)
        host.write("/sys/kernel/mm/memory_peers/nv_mem/version", "1.0")
        assert findings(host) == []
        hosts.load(host, "nv_peer_mem")
        assert only(host).id == "peermem_legacy"

    def test_a_longer_name_is_another_module(self, host):
        hosts.ofed(host)
        hosts.driver(host)
        hosts.load(host, "nvidia_peermem_shim", holders="nvidia_peermem,")
        assert only(host).id == "peermem_missing"

    def test_fabric_manager_at_another_version(self, host):
        hosts.driver(host, "535.309.01")
        hosts.package(host, "nvidia-fabricmanager-535", "535.30.02-1")
        assert findings(host) == []  # with no NVSwitch it never runs
        host.card(host.socket(0), "10de", "22a3", "068000")
        assert only(host).id == "fabric_manager_mismatch"

    @pytest.mark.parametrize(
        ("config", "expected"),
        [(config_space(0x1D), ["acs_enabled"]), (config_space(0x11), []), (bytes(64), ["acs_unknown"])],
        ids=["redirect", "validation only", "cut"],
    )
    def test_acs(self, host, config, expected):
        hosts.working_stack(host)
        host.write(f"{self.functions[0].directory}/../config", config)
        assert ids(findings(host)) == expected

    def test_memlock_for_logins_does_not_reach_services(self, host):
        hosts.working_stack(host)
        host.write("/etc/systemd/system.conf", "[Manager]\n#DefaultLimitMEMLOCK=8M")
        assert only(host).id == "memlock_limited"
        assert only(host).subject == "systemd"

    def test_a_translating_iommu(self, host):
        hosts.working_stack(host)
        host.write(f"{self.functions[0].directory}/iommu_group/type", "DMA-FQ")
        assert only(host).id == "iommu_translating"

    def test_dmabuf_serves_with_open_modules_and_a_new_kernel(self, host):
        hosts.driver(host, stub=True)
        assert findings(host) == []
        host.write("/proc/sys/kernel/osrelease", "5.4.0-200-generic")
        assert only(host, rdma_gpudirect="dmabuf").id == "dmabuf_unavailable"
