#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: rdma_package_info
short_description: Ask which package versions a host could install
version_added: 0.1.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - The roles use it to stop before any change when a version is not on offer. It leaves the host's caches alone.
extends_documentation_fragment: gpufabric.rdma._common
options:
  manager:
    description: The kind of repository.
    type: str
    choices: [apt, dnf]
    required: true
  names:
    description: Package names, or shell patterns.
    type: list
    elements: str
    required: true
  url:
    description: A repository to ask, in place of the host's own sources.
    type: str
  suite:
    description: For apt, what follows O(url) in sources.list, such as C(noble main). The default is a flat repository.
    type: str
    default: ./
    version_added: 0.3.0
  ca_certificate:
    description: The certificates, in PEM, that vouch for the server of O(url) in place of the host's own.
    type: str
    version_added: 0.3.0
  key_urls:
    description: Signing keys to fetch.
    type: list
    elements: str
    default: []
  authorization:
    description: Base64 of C(user:password). It is sent only to the server of O(url).
    type: str
  proxy:
    description: The proxy for O(url) and O(key_urls). Unset, the package manager's own, or else the environment's.
    type: str
    version_added: 0.2.0
  ignored_sources:
    description: The paths of source files of the host that are not to be asked.
    type: list
    elements: str
    default: []
    version_added: 0.3.0
  kernels:
    description: Also ask which kernels the host's kernel packages would bring, if no hold kept them back.
    type: bool
    default: false
    version_added: 0.3.0
  timeout:
    description: Seconds for which a server that is down or failing is tried again.
    type: int
    default: 60
"""

EXAMPLES = """
- name: Ask for the kernel's headers
  gpufabric.rdma.rdma_package_info:
    manager: apt
    names: ["linux-headers-*"]
  register: offered
"""

RETURN = """
versions:
  description: The versions on offer, by package name.
  returned: when the source answered
  type: dict
installed:
  description: Of those packages, the installed ones with their versions. An unfinished one has the version C(none).
  returned: when the source answered
  type: dict
  version_added: 0.3.0
dependencies:
  description: The installed ones that came as a dependency of another package. It is empty for dnf.
  returned: when the source answered
  type: list
  elements: str
  version_added: 0.3.0
kernels:
  description: The releases of those kernels, as C(uname -r) would print them.
  returned: when the source answered
  type: list
  elements: str
  version_added: 0.3.0
keys:
  description: Base64 of each key, by its address.
  returned: when the source answered
  type: dict
error:
  description: Why the source gave no answer.
  returned: when it gave none
  type: str
"""

import base64
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import urlsplit

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.urls import open_url

from ..module_utils._gpufabric import limits
from ..module_utils._gpufabric.common import Data
from ..module_utils._gpufabric.package_manager import index
from ..module_utils._gpufabric.package_manager.kernels import kernels_on_offer
from ..module_utils._gpufabric.package_manager.proxy import own_proxy
from ..module_utils._gpufabric.package_manager.scratch import SourceError, scratch
from ..module_utils._gpufabric.probe.packages import list_packages, read_dependencies, read_packages
from ..module_utils._gpufabric.probe.tools import ToolError
from ..module_utils._gpufabric.probe.tree import Tree

_TRANSIENT = (408, 429, 500, 502, 503, 504)


def fetch_key(url: str, given: Data, deadline: float) -> bytes:
    same_server = urlsplit(url)[:2] == urlsplit(given["url"])[:2]
    headers = {"Authorization": f"Basic {given['authorization']}"} if given["authorization"] and same_server else {}
    proxy = given["proxy"] or own_proxy(given["manager"], url)
    environment = {} if proxy is None else {"http_proxy": proxy, "https_proxy": proxy}
    while True:
        try:
            # open_url takes a proxy and a CA in no other way.
            with _environment(environment), tempfile.NamedTemporaryFile("w", suffix=".pem") as ca_file:
                ca_file.write(given["ca_certificate"] or "")
                ca_file.flush()
                data: bytes = open_url(
                    url,
                    headers=headers,
                    unredirected_headers=["Authorization"],
                    timeout=30,
                    ca_path=ca_file.name if given["ca_certificate"] and same_server else None,
                ).read(limits.DOCUMENT)
            return data
        except (OSError, HTTPException) as error:
            status = error.code if isinstance(error, HTTPError) else None
            if status == 404 or url.startswith("file:"):
                raise SourceError(f"{url} does not exist") from error
            is_untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
            if is_untrusted or status not in (None, *_TRANSIENT) or time.monotonic() >= deadline:
                hint = "; check rdma_mirror_username and rdma_mirror_password" if status in (401, 403) else ""
                hint += "; name the server's CA in rdma_mirror_ca_file" if is_untrusted else ""
                route = f" through the proxy {proxy.rpartition('@')[2]}" if proxy else ""
                raise SourceError(f"{url} cannot be fetched{route} ({error}{hint})") from error
        time.sleep(index.RETRY_SECONDS)


def _source(given: Data) -> index.Source:
    user, __, password = base64.b64decode(given["authorization"] or "").decode().partition(":")
    login = (user, password) if user else None
    return index.Source(given["url"], given["suite"], login, given["proxy"], given["ca_certificate"])


@contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "manager": {"type": "str", "choices": ["apt", "dnf"], "required": True},
            "names": {"type": "list", "elements": "str", "required": True},
            "url": {"type": "str"},
            "suite": {"type": "str", "default": "./"},
            "ca_certificate": {"type": "str"},
            "key_urls": {"type": "list", "elements": "str", "default": [], "no_log": False},
            "authorization": {"type": "str", "no_log": True},
            "proxy": {"type": "str", "no_log": True},
            "ignored_sources": {"type": "list", "elements": "str", "default": []},
            "kernels": {"type": "bool", "default": False},
            "timeout": {"type": "int", "default": 60},
        },
        supports_check_mode=True,
    )
    given = {**module.params, "url": module.params["url"] or ""}
    deadline = time.monotonic() + given["timeout"]
    tree, kernels = Tree(), []
    try:
        keys = {url: base64.b64encode(fetch_key(url, given, deadline)).decode() for url in given["key_urls"]}
        if given["url"] and not given["names"]:
            versions = {}
        elif given["url"]:
            with index.with_only(given["manager"], _source(given), deadline) as tool:
                versions = index.versions_on_offer(tool, given["names"])
        else:
            with scratch(given["manager"], dict.fromkeys(given["ignored_sources"])) as tool:
                versions = index.versions_on_offer(tool, given["names"])
                if given["kernels"]:
                    kernels = kernels_on_offer(
                        tool.manager, read_packages(tree, []).versions, os.uname().release, tool.output
                    )
        installed = {
            name: version if whole else "none" for name, version, whole, __ in list_packages(tree) if name in versions
        }
    except (SourceError, ToolError) as error:
        module.exit_json(changed=False, error=str(error))
    dependencies = sorted(installed.keys() & read_dependencies(tree))
    module.exit_json(
        changed=False, versions=versions, installed=installed, dependencies=dependencies, kernels=kernels, keys=keys
    )


if __name__ == "__main__":
    main()
