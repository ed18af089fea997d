"""A stand-in for a Galaxy server on loopback. It offers one empty collection under community.general's name."""

import hashlib
import json
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from . import playbook
from .shell import write

_VERSION = "11.0.0"


@contextmanager
def stand_in_galaxy(directory):
    """Yields its address."""
    about = {
        "namespace": "community",
        "name": "general",
        "version": _VERSION,
        "readme": "README.md",
        "authors": ["lab"],
    }
    write(directory / "source/galaxy.yml", json.dumps(about))
    playbook.command("ansible-galaxy", "collection", "build", "source", cwd=directory)
    (tarball,) = directory.glob("*.tar.gz")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=directory)) as server:
        address, collection = f"http://127.0.0.1:{server.server_port}", "api/v3/collections/community/general"
        answers = {
            "api": {"available_versions": {"v3": "v3/"}},
            collection: {"created_at": "2026-01-01", "updated_at": "2026-01-01"},
            f"{collection}/versions": {"data": [{"version": _VERSION}], "links": {"next": None}},
            f"{collection}/versions/{_VERSION}": {
                "href": f"/{collection}/versions/{_VERSION}/",
                "namespace": {"name": "community"},
                "collection": {"name": "general"},
                "version": _VERSION,
                "download_url": f"{address}/{tarball.name}",
                "artifact": {"sha256": hashlib.sha256(tarball.read_bytes()).hexdigest()},
                "metadata": {"dependencies": {}},
            },
        }
        for path, answer in answers.items():
            write(directory / path / "index.html", json.dumps(answer))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"{address}/api/"
        finally:
            server.shutdown()
