"""A host as a planner sees it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Callable, TypedDict, TypeVar, cast

from ....module_utils._gpufabric.common import short_name
from ....module_utils._gpufabric.facts import Facts
from ....module_utils._gpufabric.package_manager.removal import Removal, RemovalOutcome
from ....module_utils._gpufabric.package_manager.transaction import Resolution, Transaction
from ....module_utils._gpufabric.records import read_record
from ....module_utils._gpufabric.settings.roles.nic_firmware import FirmwareImage
from ....module_utils._gpufabric.settings.variables import Settings
from ....module_utils._gpufabric.state.burned_firmware import ImageIdentity

Record = TypeVar("Record")


class Question(TypedDict, total=False):
    """What to ask a package source. Without `url`, the host's own sources are asked."""

    manager: str
    names: list[str]
    url: str
    suite: str
    ca_certificate: str
    key_urls: list[str]
    login: bool  # whether the mirror's credentials may be sent
    ignored_sources: list[str]
    kernels: bool
    host_state: str  # a question whose answer depends on the installed packages is asked again when this changes


class _OptionalOffered(TypedDict, total=False):
    installed: dict[str, str]  # the host's own versions of the offered packages
    dependencies: list[str]  # those of them that apt installed for another package
    kernels: list[str]


class Offered(_OptionalOffered):
    versions: dict[str, list[str]]  # by package name
    keys: dict[str, str]  # in base64, by address
    error: str | None


class PeerVersions(TypedDict):
    """What some of the inventory's other hosts run."""

    gpus: list[str]  # their models, each once
    doca: str | None
    driver: str | None
    nvlsm: str | None
    hosts: int


class HostGuids(TypedDict):
    ports: list[str]  # all its InfiniBand ports
    managing: list[str]  # those with a manager that the collection runs


class ManagerRecord(TypedDict, total=False):
    partitions: str  # this and the next are hashes
    settings: str
    hosts: dict[str, HostGuids]


@dataclass(frozen=True)
class Subnet:
    """What a subnet manager needs to know of the other hosts."""

    position: int  # its own, in the managers' group
    members: dict[int, list[str]]  # by each partition's key, its hosts
    hosts: dict[str, HostGuids]
    unknown: list[str]  # the hosts whose GUIDs have never been read


@dataclass
class Host:
    facts: Facts
    settings: Settings
    # These go through the host, and so are None where it may not be asked, as for a copy of a host.
    ask_repository: Callable[[Question], Offered] | None = None
    fetch: Callable[[str], str] | None = None
    resolve: Callable[[Transaction], Resolution] | None = None
    resolve_removal: Callable[[Removal], RemovalOutcome] | None = None
    peers: Callable[[], list[PeerVersions]] = list
    examine_firmware: Callable[[FirmwareImage], ImageIdentity | None] | None = None
    earlier_steps_pending: bool = False  # in a preview, their work is taken as done
    subnet: Subnet | None = None  # of a host that is to be a subnet manager

    @property
    def kernel(self) -> str:
        return str(self.facts["kernel"]["target"])

    @property
    def runs_target_kernel(self) -> bool:
        """Return whether modules may be loaded, services started and the host rebooted."""
        return not self.facts["os"]["contained"] and self.facts["kernel"]["running"] == self.facts["kernel"]["target"]

    @property
    def node_name(self) -> str:
        """Return the host's name in the scheduler."""
        return self.settings.rdma_drain_node or short_name(self.facts["hostname"])

    def stored(self, path: str, kind: type[Record], remedy: str = "Delete it, and run site again.") -> Record:
        """Return a record that an earlier run left on the host. It is empty if there is none."""
        return read_record(self.facts, path, kind, remedy) or cast(Record, {})
