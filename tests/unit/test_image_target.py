"""The image playbook takes every host of its inventory, and so checks what each is."""

import contextlib

import pytest

from lab.steps import as_host
from plugins.module_utils._gpufabric.common import InputError
from plugins.plugin_utils._controller.run.preflight import require_image_builder


@pytest.mark.parametrize(
    ("builder", "count", "is_refused"), [("container", 9, False), ("vm", 1, False), ("vm", 2, True), ("metal", 1, True)]
)
def test_an_image_is_not_built_on_what_looks_like_a_cluster(host, builder, count, is_refused):
    facts = {"image_builder": builder}
    require_image_builder(as_host(host, facts=facts, rdma_preflight_ignore=["image_target"]), count)
    with pytest.raises(InputError, match="image_target") if is_refused else contextlib.nullcontext():
        require_image_builder(as_host(host, facts=facts), count)
