"""A waiver covers one finding on one port or GPU, for a reason and perhaps for a time."""

import datetime
import json

import pytest

from lab import hosts
from lab.hosts import findings, only
from plugins.module_utils._gpufabric.checks.verdict import links_are_training
from plugins.module_utils._gpufabric.common import InputError
from plugins.module_utils._gpufabric.probe.host import probe
from plugins.module_utils._gpufabric.settings.variables import as_typed, normalise

WAIVER = {"id": "port_down", "subject": "mlx5_1", "reason": "cable on order"}


@pytest.fixture
def rail(host):
    functions = hosts.rails(host, hosts.gpu_switches(host, 3), odd={1: {"state": "down"}})
    hosts.provision(host)
    return functions[1]


def test_a_port_goes_by_any_of_its_names(host, rail):
    for name in ("mlx5_1", "mlx5_1:1", rail.address, rail.address[5:].upper()):
        found = only(host, verify_waivers=[{**WAIVER, "subject": name}])
        assert found.severity == "info"
        assert "cable on order" in found.message
    assert not links_are_training(probe(str(host.root)), normalise({"verify_waivers": [WAIVER]}))


@pytest.mark.parametrize("other", [{"subject": "mlx5_2"}, {"subject": "mlx5"}, {"id": "rate_low"}])
def test_it_covers_nothing_else(host, rail, other):
    assert only(host, verify_waivers=[{**WAIVER, **other}]).severity == "error"


def test_it_ends(host, rail):
    today = datetime.date.today()
    assert only(host, verify_waivers=[{**WAIVER, "until": today + datetime.timedelta(1)}]).severity == "info"
    ended = only(host, verify_waivers=[{**WAIVER, "until": "2020-01-31"}])
    assert ended.severity == "error"
    assert "ended on 2020-01-31" in ended.message


def test_a_lost_gpu(host, rail):
    gpu = hosts.plan(host).topology.gpus[0]
    hosts.unplug(host, gpu)
    waivers = [WAIVER, {"id": "gpu_missing", "subject": f"0000{gpu.upper()}", "reason": "sent for repair"}]
    assert {item.severity for item in findings(host, verify_waivers=waivers)} == {"info"}


def test_the_hosts_own_settings_keep_it():
    settings = normalise({"verify_waivers": [{**WAIVER, "until": datetime.date(2027, 1, 31)}]})
    assert normalise(json.loads(json.dumps(as_typed(settings, ["verify_waivers"])))) == settings


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        ({"reason": ""}, "no reason"),
        ({"id": "port_dwn"}, "a finding id"),
        ({"until": "31/01/2027"}, "such as 2027-01-31"),
        ({"subject": 1080.0}, "in quotes"),
    ],
)
def test_a_bad_one_is_refused(wrong, said):
    with pytest.raises(InputError, match=said):
        normalise({"verify_waivers": [{**WAIVER, **wrong}]})
