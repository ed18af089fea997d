"""The package repositories that the collection adds, or their mirrors: addresses, keys and source files."""

from __future__ import annotations

import base64
import hashlib
from dataclasses import dataclass
from urllib.parse import urlsplit

from ....module_utils._gpufabric import managed_files, paths
from ....module_utils._gpufabric.common import InputError, listed
from ....module_utils._gpufabric.probe.apt_sources import FLAT, is_managed_source, source_id
from ....module_utils._gpufabric.settings.variables import Settings
from ..work.host import Host, Offered, Question
from ..work.step import Step
from . import openpgp
from .certificates import read_certificates
from .platform import Platform, package_manager
from .record import InstallRecord, KeyRecord

DOCA = "https://linux.mellanox.com/public/repo/doca"
CUDA = "https://developer.download.nvidia.com/compute/cuda/repos"
AMD = "https://repo.radeon.com"
EPEL = "https://dl.fedoraproject.org/pub/epel"
TOOLKIT = "https://nvidia.github.io/libnvidia-container"
SOURCE_FILES = (paths.APT_SOURCE, paths.APT_LOGIN, paths.APT_PROXY, paths.DNF_SOURCE)
_CA_FILES = (paths.APT_CA, paths.APT_CA_SETTING, paths.DNF_CA)
_DOCA_KEYS = {"apt": "nvidia-doca-debian-gpg-public-key.gpg", "dnf": "nvidia-doca-rpm-gpg-public-key.asc"}
# That both files hold this key is an inference. If it is wrong, preflight stops and prints the other.
_DOCA_FINGERPRINT = "70454E6BF5D9C2D3B78709E8DC726C5E41B9CC50"
_AMD_FINGERPRINT = "CA8BB4727A47B4D09B4EE8969386B48A1A693C5C"
_TOOLKIT_FINGERPRINT = "C95B321B61E88C1809C4F759DDCAE044F796ECB0"
_EPEL_FINGERPRINTS = {"9": "FF8AD1344597106ECE813B918A3872BF3228467C", "10": "7D8D15CBFC4E62688591FB2633D98517E37ED158"}


@dataclass(frozen=True)
class Repository:
    name: str
    prefix: str  # of the variables that describe it
    manager: str
    url: str
    key_urls: tuple[str, ...]
    fingerprints: tuple[str, ...]
    is_mirror: bool
    suite: str = FLAT  # of apt, with its components
    signs_only_index: bool = False  # of dnf

    @property
    def key_path(self) -> str:
        return (paths.APT_KEY if self.manager == "apt" else paths.DNF_KEY).format(self.name)


def doca(platform: Platform, architecture: str | None, release: str, settings: Settings) -> Repository:
    base = settings.ofed_mirror or DOCA
    directory = f"{platform.name}{platform.release}/{'arm64-sbsa' if architecture == 'aarch64' else architecture}"
    return Repository(
        "doca",
        "ofed",
        platform.manager,
        settings.ofed_repo_url or f"{base}/{release}/{directory}",
        settings.ofed_key_urls or (f"{base}/public_keys/{_DOCA_KEYS[platform.manager]}",),
        settings.ofed_key_fingerprints or (_DOCA_FINGERPRINT,),
        bool(settings.ofed_mirror or settings.ofed_repo_url),
        settings.ofed_repo_suite or FLAT,
    )


def cuda(platform: Platform, architecture: str | None, settings: Settings) -> Repository:
    directory = (
        f"{platform.name}{platform.release.replace('.', '')}/{'sbsa' if architecture == 'aarch64' else architecture}"
    )
    url = settings.nvidia_driver_repo_url or f"{settings.nvidia_driver_mirror or CUDA}/{directory}"
    key, fingerprint = platform.cuda_key
    return Repository(
        "cuda",
        "nvidia_driver",
        platform.manager,
        url,
        settings.nvidia_driver_key_urls or (f"{url}/{key}",),
        settings.nvidia_driver_key_fingerprints or (fingerprint,),
        bool(settings.nvidia_driver_mirror or settings.nvidia_driver_repo_url),
        settings.nvidia_driver_repo_suite or FLAT,
    )


def amdgpu(manager: str, directory: str, suite: str, settings: Settings) -> Repository:
    base, own = settings.amd_driver_mirror or AMD, settings.amd_driver_repo_url
    return Repository(
        "amdgpu",
        "amd_driver",
        manager,
        own or f"{base}/amdgpu/{directory}",
        settings.amd_driver_key_urls or (f"{base}/rocm/rocm.gpg.key",),
        settings.amd_driver_key_fingerprints or (_AMD_FINGERPRINT,),
        bool(settings.amd_driver_mirror or own),
        settings.amd_driver_repo_suite or suite or FLAT,
    )


def epel(platform: Platform, architecture: str | None, settings: Settings) -> Repository:
    base = settings.rdma_epel_mirror or EPEL
    return Repository(
        "epel",
        "rdma_epel",
        platform.manager,
        settings.rdma_epel_repo_url or f"{base}/{platform.release}/Everything/{architecture}",
        settings.rdma_epel_key_urls or (f"{base}/RPM-GPG-KEY-EPEL-{platform.release}",),
        settings.rdma_epel_key_fingerprints or (_EPEL_FINGERPRINTS[platform.release],),
        bool(settings.rdma_epel_mirror or settings.rdma_epel_repo_url),
    )


def toolkit(manager: str, architecture: str | None, settings: Settings) -> Repository:
    base, own = settings.container_toolkit_mirror or TOOLKIT, settings.container_toolkit_repo_url
    folder = f"deb/{'arm64' if architecture == 'aarch64' else 'amd64'}" if manager == "apt" else f"rpm/{architecture}"
    return Repository(
        "toolkit",
        "container_toolkit",
        manager,
        own or f"{base}/stable/{folder}",
        settings.container_toolkit_key_urls or (f"{base}/gpgkey",),
        settings.container_toolkit_key_fingerprints or (_TOOLKIT_FINGERPRINT,),
        bool(settings.container_toolkit_mirror or own),
        settings.container_toolkit_repo_suite or FLAT,
        signs_only_index=not own,
    )


def ask(host: Host, repository: Repository | None, names: list[str], more: Question | None = None) -> Offered | None:
    """Return the versions and keys that a repository offers, or without one, the host's own sources."""
    if host.ask_repository is None:
        return None
    question: Question = {"manager": package_manager(host.facts), "names": names, **(more or {})}
    remedy = "Repair the host's package sources."
    if repository:
        question.update({"url": repository.url, "key_urls": list(repository.key_urls), "login": repository.is_mirror})
        question["suite"] = repository.suite
        if certificates := _certificates(repository, host.settings):
            question["ca_certificate"] = certificates
        remedy = (
            f"Check the release, the host's access, and {repository.prefix}_mirror or {repository.prefix}_repo_url."
        )
    offered = host.ask_repository(question)
    if offered["error"]:
        raise InputError(f"{offered['error']}. {remedy}")
    return offered


def current_key(host: Host, repository: Repository, record: InstallRecord) -> KeyRecord | None:
    """Return the recorded key, while both its file and the trusted fingerprints are as they were."""
    file = host.facts["files"].get(repository.key_path)
    if file is None or file["mode"] != "0644":
        return None
    key: KeyRecord = {"fingerprints": list(repository.fingerprints), "sha256": file["sha256"]}
    return key if record.get("key") == key else None


def add_key(step: Step, repository: Repository, offered: Offered) -> KeyRecord | None:
    """Return what to record of the key, if it can be trusted."""
    with step.collecting_errors():
        text = _trusted_keys(repository, offered)
        step.write(repository.key_path, text)
        return {"fingerprints": list(repository.fingerprints), "sha256": hashlib.sha256(text.encode()).hexdigest()}
    return None


def _trusted_keys(repository: Repository, offered: Offered) -> str:
    served: dict[str, bytes] = {}
    for url, content in offered["keys"].items():
        try:
            served.update(openpgp.keys_in(base64.b64decode(content)))
        except ValueError as error:
            raise InputError(f"{url} is no signing key: {error}. Correct {repository.prefix}_key_urls.") from error
    trusted = b"".join(key for fingerprint, key in served.items() if fingerprint in repository.fingerprints)
    if not trusted:
        raise InputError(
            f"The key at {listed(repository.key_urls)} has the fingerprint {listed(served)},"
            f" not {listed(repository.fingerprints)}. Confirm it with the repository's owner, then put it in"
            f" {repository.prefix}_key_fingerprints."
        )
    return openpgp.armored(trusted)


def add_source(step: Step, repository: Repository) -> None:
    settings = step.host.settings
    login = repository.is_mirror and bool(settings.rdma_mirror_username)
    proxy = None if repository.url.startswith("file:") else settings.rdma_proxy
    ca_path = _add_certificates(step, repository)
    if repository.manager == "dnf":
        _add_to_dnf(step, repository, login, proxy, ca_path)
    else:
        _add_to_apt(step, repository, login, proxy)


def remove_all(step: Step, name: str) -> None:
    """Remove the source, and its key and apt preferences too."""
    remove_source(step, name)
    step.delete(paths.APT_PREFERENCES.format(name))
    for pattern in (paths.APT_KEY, paths.DNF_KEY):
        step.delete_record(pattern.format(name))


def remove_source(step: Step, name: str) -> None:
    for pattern in (*SOURCE_FILES, *_CA_FILES):
        step.delete(pattern.format(name))


def _certificates(repository: Repository, settings: Settings) -> str | None:
    applies = repository.is_mirror and repository.url.startswith("https:")
    return read_certificates(settings.rdma_mirror_ca_file) if settings.rdma_mirror_ca_file and applies else None


def _add_certificates(step: Step, repository: Repository) -> str | None:
    """Return the path of the mirror's CA on the host, if it has one."""
    certificates = _certificates(repository, step.host.settings)
    if certificates is None:
        step.delete_others(pattern.format(repository.name) for pattern in _CA_FILES)
        return None
    path = (paths.APT_CA if repository.manager == "apt" else paths.DNF_CA).format(repository.name)
    step.write(path, f"# {paths.MARKER}.\n{certificates}")
    if repository.manager == "apt":
        setting = f'Acquire::https::{urlsplit(repository.url).hostname}::CaInfo "{path}";'
        step.write(paths.APT_CA_SETTING.format(repository.name), f"# {paths.MARKER}.\n{setting}\n")
    return path


def _add_to_dnf(step: Step, repository: Repository, login: bool, proxy: str | None, ca_path: str | None) -> None:
    variables = {"url": repository.url, "key_path": repository.key_path, "login": login, "proxy": bool(proxy)}
    variables.update(ca_path=ca_path, signs_only_index=repository.signs_only_index)
    variables["firmware"] = "firmware" in step.host.settings.rdma_preflight_ignore
    step.want(_file(paths.DNF_SOURCE, repository, has_password=login or "@" in (proxy or "")), variables)


def _add_to_apt(step: Step, repository: Repository, login: bool, proxy: str | None) -> None:
    address = urlsplit(repository.url)
    naming_it = step.host.facts.get("apt_sources", {}).get(source_id(repository.url, repository.suite.split()[0]), [])
    rival = next((path for path in naming_it if not is_managed_source(path)), None)
    # Preflight stops a first install at such a source, which is often what a failed attempt by hand has left.
    yields = bool(rival) and repository.key_path in step.host.facts["files"]
    if yields:
        step.notes.append(f"{rival} names the same repository, and apt allows only one such source. Yours is used.")
    variables = {"url": repository.url, "suite": repository.suite, "key_path": repository.key_path, "login": login}
    step.want(_file(paths.APT_SOURCE, repository), variables, present=not yields)
    machine = f"{address.scheme}://{address.netloc}{address.path}"
    step.want(_file(paths.APT_LOGIN, repository), {"url": machine}, present=login)
    proxy_file = _file(paths.APT_PROXY, repository, has_password="@" in (proxy or ""))
    step.want(proxy_file, {"scheme": address.scheme, "server": address.hostname}, present=bool(proxy))


def _file(pattern: str, repository: Repository, *, has_password: bool = False) -> managed_files.ManagedFile:
    """Return the row of a repository's file.

    Only a file with a password is for root alone, as such a file makes the package manager warn everyone else.
    """
    file = managed_files.at(pattern.format(repository.name))
    return file._replace(mode="0600") if has_password else file
