"""The name of a NIC profile limits the rails to one link layer."""

import pytest

from lab import hosts
from lab.host_tree import ROCE


@pytest.mark.parametrize(("name", "rails"), [("roce", 8), ("site_roce", 8), ("site", 8), ("ib", 0), ("site_ib", 0)])
def test_a_profile_selects_the_link_layer_that_ends_its_name(host, name, rails):
    hosts.hgx(host, ROCE)
    verdict = hosts.verdict(host, rdma_nic_model=name, nccl_nic_profiles={name: {"gid_index": "auto"}})
    assert len(verdict["summary"]["rails"]) == rails
