"""The host's memory of the rails that it was given, so that one taken out of the list can be removed."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field

from ....module_utils._gpufabric.common import InputError
from ....module_utils._gpufabric.documents import from_document, to_document
from ....module_utils._gpufabric.facts import Facts, text_of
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
        return NetworkRecord(stored["backend"], [Link(**link) for link in stored["links"]], stored["cards"])
    except (InputError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged ({error}). Delete it; rails that left the list then stay up.") from error
