"""What planners ask through a host, such as its package sources. A run asks each question once."""

from __future__ import annotations

import base64
import json
from typing import TypedDict

from ..module_utils._gpufabric.common import Data, InputError
from ..module_utils._gpufabric.facts import Facts
from ..module_utils._gpufabric.package_manager.removal import Removal, RemovalOutcome
from ..module_utils._gpufabric.package_manager.transaction import Resolution, Transaction
from ..module_utils._gpufabric.settings.roles.nic_firmware import FirmwareImage
from ..module_utils._gpufabric.settings.variables import Settings
from ..module_utils._gpufabric.state.burned_firmware import ImageIdentity
from ._action import Action
from ._controller.work.host import Host, Offered, PeerVersions, Question
from ._firmware import call_with_image
from ._peers import peers_of


class Answers(TypedDict):
    repositories: dict[str, Offered]  # by question
    documents: dict[str, str]  # by address
    peers: list[PeerVersions] | None
    images: dict[str, ImageIdentity]  # by checksum


class Remote:
    def __init__(self, action: Action, settings: Settings, earlier: Answers | None) -> None:
        self._action, self._settings = action, settings
        self.answers: Answers = earlier or {"repositories": {}, "documents": {}, "peers": None, "images": {}}

    def host(self, facts: Facts) -> Host:
        asking = (self.ask_repository, self.fetch, self.resolve, self.resolve_removal, self.peers)
        return Host(facts, self._settings, *asking, examine_firmware=self.examine_firmware)

    def examine_firmware(self, image: FirmwareImage) -> ImageIdentity | None:
        known = self.answers["images"]
        if image["sha256"] not in known and (identity := call_with_image(self._action, image, {})["image"]):
            known[image["sha256"]] = identity
        return known.get(image["sha256"])

    def peers(self) -> list[PeerVersions]:
        known = self.answers["peers"]
        self.answers["peers"] = peers = peers_of(self._action) if known is None else known
        return peers

    def ask_repository(self, question: Question) -> Offered:
        key, known = json.dumps(question, sort_keys=True), self.answers["repositories"]
        if key not in known:
            settings = self._settings
            arguments: Data = {**question, "timeout": settings.rdma_package_timeout, "proxy": settings.rdma_proxy}
            arguments.pop("host_state", None)
            if arguments.pop("login", False) and settings.rdma_mirror_username:
                login = f"{settings.rdma_mirror_username}:{settings.rdma_mirror_password}"
                arguments["authorization"] = base64.b64encode(login.encode()).decode()
            result = self._action.call("rdma_package_info", arguments)
            known[key] = {
                "versions": result.get("versions", {}),
                "installed": result.get("installed", {}),
                "dependencies": result.get("dependencies", []),
                "kernels": result.get("kernels", []),
                "keys": result.get("keys", {}),
                "error": result.get("error"),
            }
        return known[key]

    def resolve(self, transaction: Transaction) -> Resolution:
        """Not kept with the answers, which tasks can show: the question holds credentials."""
        result = self._action.call("rdma_transaction_info", dict(transaction))
        return {
            "added": result["added"],
            "changed_versions": result["changed_versions"],
            "removed": result["removed"],
            "error": result["error"],
        }

    def resolve_removal(self, removal: Removal) -> RemovalOutcome:
        result = self._action.call("rdma_removal_info", dict(removal))
        return {
            "removed": result["removed"],
            "dependents": result["dependents"],
            "kept": result["kept"],
            "edited": result["edited"],
            "error": result["error"],
        }

    def fetch(self, url: str) -> str:
        known = self.answers["documents"]
        if url not in known:
            request = {
                "url": url,
                "return_content": True,
                "use_proxy": False,
                "use_netrc": False,
                "follow_redirects": "none",
            }
            try:
                # The uri module skips itself in check mode, though a GET changes nothing.
                with self._action.outside_check_mode():
                    known[url] = str(self._action.call("ansible.builtin.uri", request)["content"])
            except InputError as error:
                raise InputError(f"The host cannot fetch {url}: {error}. Correct fabric_network_url.") from error
        return known[url]
