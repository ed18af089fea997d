"""The kinds of work. The module rdma_files does the work on files, and a role's task finds other work by its name."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Union

from ....module_utils._gpufabric.common import listed


@dataclass(frozen=True)
class SecretText:
    """How to render a file that holds the mirror's login or the proxy. Its text is in no plan or result."""

    template: str  # its path on the controller
    variables: dict[str, object]


@dataclass(frozen=True)
class Write:
    path: str
    content: str  # with placeholders where the credentials go
    mode: str = "0644"
    backup: bool = False
    validate: str | None = None
    reload_systemd: bool = False
    secret: SecretText | None = None

    def __str__(self) -> str:
        return f"write {self.path}"


@dataclass(frozen=True)
class Program:
    path: str
    content: bytes

    def __str__(self) -> str:
        return f"write {self.path}"


@dataclass(frozen=True)
class Delete:
    path: str
    reload_systemd: bool

    def __str__(self) -> str:
        return f"delete {self.path}"


@dataclass(frozen=True)
class Command:
    """Where a stock module does the same, the task uses that on `subject`, and `argv` only describes the work."""

    name: str
    why: str
    argv: list[str]
    subject: str | None = None
    may_fail: bool = False
    replaces: str | None = None  # the path of a file that it overwrites

    def __str__(self) -> str:
        return f"run: {' '.join(self.argv)}"


@dataclass(frozen=True)
class Build:
    name: str
    module: str
    version: str
    kernel: str
    again: bool  # `dkms install` alone would reinstall the cached build

    def commands(self) -> list[Command]:
        which = ["--force", "-m", self.module, "-v", self.version, "-k", self.kernel]
        rebuild = Command(self.name, f"rebuild {self.module}", ["dkms", "build", *which])
        install = Command(self.name, f"install {self.module} for {self.kernel}", ["dkms", "install", *which])
        return [rebuild, install] if self.again else [install]

    def __str__(self) -> str:
        return f"build {self.module} {self.version} for {self.kernel} with DKMS"


@dataclass(frozen=True)
class Trial:
    """A build in a scratch directory that must succeed before some packages are installed."""

    package: str
    kernels: list[str]


@dataclass(frozen=True)
class Packages:
    name: str
    manager: str
    state: str
    specs: list[str]  # as the package manager takes them
    replaces: bool = False  # another version or flavour, whose parts may have to go
    purge: bool = False  # their configuration goes with them
    record: str | None = None  # the text of the record of our packages, if these change it
    trial: Trial | None = None
    remnants: list[str] = field(default_factory=list)  # of an install that was cut short, to remove by force first
    clears_up: bool = False  # such an install may also have left dependencies unmet
    edited_files: list[str] = field(default_factory=list)  # of theirs, which are copied before they are purged

    def __str__(self) -> str:
        if self.state == "absent":
            return f"remove {listed(self.specs)}"
        return f"install {listed(self.specs)}" + (", and remove what conflicts with that" if self.replaces else "")


@dataclass(frozen=True)
class Service:
    name: str
    enabled: bool
    state: str | None

    def __str__(self) -> str:
        return f"set the service {self.name} (see `journalctl -u {self.name}`)"


@dataclass(frozen=True)
class KubeletConfig:
    path: str
    fallback: str  # the copy from before a change that is under way
    checkpoints: list[str]
    mode: str | None
    content: str
    restart: bool
    name: str = "kubelet_config"

    def __str__(self) -> str:
        return f"write {self.path}"


FileItem = Union[Write, Program, Delete]
NamedItem = Union[Command, Build, Packages, Service, KubeletConfig]
Item = Union[FileItem, NamedItem]


def name_of(item: Item) -> str:
    return item.path if isinstance(item, (Write, Program, Delete)) else item.name
