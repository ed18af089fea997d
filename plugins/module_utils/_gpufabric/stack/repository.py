"""NVIDIA's two package repositories, or their mirrors: addresses, keys and source files."""

from __future__ import annotations

import base64
from dataclasses import dataclass
from urllib.parse import urlsplit

from .. import paths
from ..common import Data, InputError, listed
from ..settings import Settings
from . import openpgp
from .platform import Platform
from .step import Host, Step, marked, sha256

DOCA = "https://linux.mellanox.com/public/repo/doca"
CUDA = "https://developer.download.nvidia.com/compute/cuda/repos"
_DOCA_KEYS = {
    "apt": ("nvidia-doca-debian-gpg-public-key.gpg", "70454E6BF5D9C2D3B78709E8DC726C5E41B9CC50"),
    "dnf": ("nvidia-doca-rpm-gpg-public-key.asc", None),
}
# The task that writes a secret file puts the credentials in place of this.
CREDENTIALS = ("<rdma_mirror_username>", "<rdma_mirror_password>")


@dataclass(frozen=True)
class Repository:
    name: str
    role: str  # the prefix of the variables that describe it
    manager: str
    url: str
    key_urls: tuple[str, ...]
    fingerprints: tuple[str, ...]
    is_mirror: bool

    @property
    def key_path(self) -> str:
        return (paths.APT_KEY if self.manager == "apt" else paths.DNF_KEY).format(self.name)

    def question(self, names: list[str]) -> Data:
        return {
            "manager": self.manager,
            "names": names,
            "url": self.url,
            "key_urls": list(self.key_urls),
            "login": self.is_mirror,
        }


def doca(platform: Platform, architecture: str, release: str, settings: Settings) -> Repository:
    base = settings.ofed_mirror or DOCA
    directory = f"{platform.name}{platform.release}/{'arm64-sbsa' if architecture == 'aarch64' else architecture}"
    key, fingerprint = _DOCA_KEYS[platform.manager]
    return Repository(
        "doca",
        "ofed",
        platform.manager,
        settings.ofed_repo_url or f"{base}/{release}/{directory}",
        settings.ofed_key_urls or (f"{base}/public_keys/{key}",),
        settings.ofed_key_fingerprints or ((fingerprint,) if fingerprint else ()),
        bool(settings.ofed_mirror or settings.ofed_repo_url),
    )


def cuda(platform: Platform, architecture: str, settings: Settings) -> Repository:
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
        settings.nvidia_driver_key_fingerprints or ((fingerprint,) if fingerprint else ()),
        bool(settings.nvidia_driver_mirror or settings.nvidia_driver_repo_url),
    )


def ask(host: Host, repository: Repository | None, manager: str, names: list[str]) -> Data | None:
    """The versions (and keys) that a repository of ours offers, or without one, the host's own sources."""
    if host.lookup is None:
        return None
    answer = host.lookup(repository.question(names) if repository else {"manager": manager, "names": names})
    if answer.get("error"):
        remedy = (
            f"Check the release, the host's access, and {repository.role}_mirror or {repository.role}_repo_url."
            if repository
            else "Repair the host's package sources."
        )
        raise InputError(f"{answer['error']}. {remedy}")
    return answer


def key_record(host: Host, repository: Repository, claim: Data) -> Data | None:
    """The claim's note of the key, while both the file and the trusted fingerprints are as they were."""
    stored = host.facts["files"].get(repository.key_path, {})
    record = {"fingerprints": list(repository.fingerprints), "sha256": stored.get("sha256")}
    return record if claim.get("key") == record and stored.get("mode") == "0644" else None


def add_key(step: Step, repository: Repository, answer: Data) -> Data | None:
    """Returns the claim's note of the key, if it can be trusted."""
    with step.collecting_errors():
        text = _trusted_keys(repository, answer)
        step.write(repository.key_path, text)
        return {"fingerprints": list(repository.fingerprints), "sha256": sha256(text)}
    return None


def _trusted_keys(repository: Repository, answer: Data) -> str:
    served: dict[str, bytes] = {}
    for url, content in answer["keys"].items():
        try:
            served.update(openpgp.keys_in(base64.b64decode(content)))
        except ValueError as error:
            raise InputError(f"{url} is no signing key: {error}. Correct {repository.role}_key_urls.") from error
    trusted = b"".join(key for fingerprint, key in served.items() if fingerprint in repository.fingerprints)
    if not trusted:
        expected = (
            f"not {listed(repository.fingerprints)}" if repository.fingerprints else "and none is built in for this OS"
        )
        raise InputError(
            f"The key at {listed(repository.key_urls)} has the fingerprint {listed(served)}, {expected}."
            f" Confirm it with the repository's owner, then put it in {repository.role}_key_fingerprints."
        )
    return openpgp.armored(trusted)


def add_source(step: Step, repository: Repository) -> None:
    settings = step.host.settings
    real = (settings.rdma_mirror_username or "", settings.rdma_mirror_password or "")
    login = repository.is_mirror and all(real)
    if repository.manager == "apt":
        step.configure(
            paths.APT_SOURCE.format(repository.name), f"deb [signed-by={repository.key_path}] {repository.url}/ ./"
        )
    path, text = (paths.APT_CREDENTIALS, _apt_login) if repository.manager == "apt" else (paths.DNF_SOURCE, _dnf_source)
    if login:
        step.write(path.format(repository.name), text(repository, CREDENTIALS), real_content=text(repository, real))
    elif repository.manager == "apt":
        step.delete(path.format(repository.name))
    else:
        step.write(path.format(repository.name), _dnf_source(repository, None))


def remove_source(step: Step, name: str) -> None:
    for template in (paths.APT_SOURCE, paths.APT_CREDENTIALS, paths.DNF_SOURCE):
        step.delete(template.format(name))


def _apt_login(repository: Repository, login: tuple[str, str]) -> str:
    # Without the scheme apt would send the password over https alone.
    address = urlsplit(repository.url)
    return marked(
        f"machine {address.scheme}://{address.netloc}{address.path}", f"login {login[0]}", f"password {login[1]}"
    )


def _dnf_source(repository: Repository, login: tuple[str, str] | None) -> str:
    return marked(
        f"[gpufabric-{repository.name}]",
        f"name=NVIDIA {repository.name.upper()}",
        f"baseurl={repository.url}/",
        "enabled=1",
        "gpgcheck=1",
        f"gpgkey=file://{repository.key_path}",
        *(
            ["# The firmware tools must be DOCA's.", "excludepkgs=mft*,kernel-mft*"]
            if repository.name == "cuda"
            else []
        ),
        *([f"username={login[0]}", f"password={login[1]}"] if login else []),
    )
