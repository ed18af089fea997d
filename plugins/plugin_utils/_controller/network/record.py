"""The host's memory of the rails that it was given, so that one taken out of the list can be removed."""

from __future__ import annotations

import ipaddress
from dataclasses import asdict, dataclass, field
from typing import TypedDict, cast

from ....module_utils._gpufabric.common import Data, InputError
from ....module_utils._gpufabric.documents import to_document
from ....module_utils._gpufabric.facts import Facts
from ....module_utils._gpufabric.network.layout import Link
from ....module_utils._gpufabric.records import read_record
from .backends import BACKENDS


class _Stored(TypedDict):
    backend: str
    links: list[Link]  # each as a mapping of its fields
    cards: dict[str, str | None]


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
    remedy = "Delete it; rails that left the list then stay up."
    stored = read_record(facts, path, _Stored, remedy)
    if stored is None:
        return NetworkRecord()
    try:
        links = [Link(**cast(Data, link)) for link in stored["links"]]
        for address in filter(None, (link.address for link in links)):
            ipaddress.ip_interface(address)
        if stored["backend"] not in BACKENDS:
            raise ValueError("it names no known backend")
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is damaged ({error}). {remedy}") from error
    return NetworkRecord(stored["backend"], links, stored["cards"])
