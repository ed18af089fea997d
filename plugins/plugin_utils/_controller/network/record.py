"""The host's memory of the rails that it was given, so that one taken out of the list can be removed."""

from __future__ import annotations

import ipaddress
from dataclasses import asdict, dataclass, field

from ....module_utils._gpufabric.common import InputError
from ....module_utils._gpufabric.documents import from_document, to_document
from ....module_utils._gpufabric.facts import Facts
from ....module_utils._gpufabric.lookups import text_of
from ..shapes import misfit
from .backends import BACKENDS
from .layout import Link


@dataclass
class NetworkRecord:
    backend: str | None = None
    links: list[Link] = field(default_factory=list)
    cards: dict[str, str | None] = field(default_factory=dict)  # by interface, the PCI address where it was last seen

    def to_text(self) -> str:
        record = asdict(self)
        for link in record["links"]:
            if not link["is_infiniband"]:
                del link["is_infiniband"]  # a changed record would have the rails brought up anew
        return to_document(record)


def read_network_record(facts: Facts, path: str) -> NetworkRecord:
    if path not in facts["files"]:
        return NetworkRecord()
    try:
        stored = from_document(text_of(facts, path), "It")
        if damage := misfit(stored, NetworkRecord):
            raise InputError(f"it has no usable `{damage}`")
        record = NetworkRecord(stored["backend"], [Link(**link) for link in stored["links"]], stored["cards"])
        if record.backend not in BACKENDS:
            raise InputError("it names no known backend")
        for address in filter(None, (link.address for link in record.links)):
            ipaddress.ip_interface(address)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged ({error}). Delete it; rails that left the list then stay up.") from error
    return record
