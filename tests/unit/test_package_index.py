"""The real apt of this machine is asked about repositories on loopback, with a scratch cache."""

import base64
import functools
import gzip
import hashlib
import http.server
import shutil
import ssl
import subprocess
import threading
import time

import pytest

from plugins.module_utils._gpufabric.package_manager import index
from plugins.module_utils._gpufabric.package_manager.scratch import SourceError

pytestmark = pytest.mark.skipif(not shutil.which("apt-get"), reason="needs apt")
PACKAGES = b"""Package: doca-ofed
Version: 1:3.2.3-1
Architecture: all
Filename: doca-ofed.deb

Package: doca-tools
Version: 3.2.3-1
Architecture: vax
Filename: doca-tools.deb
"""
FOUND = {"doca-ofed": ["1:3.2.3-1"]}


class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.server.login and self.headers["Authorization"] != self.server.login:
            return self.send_error(401)
        return super().do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(tmp_path):
    servers = []

    def start(files, login=None, certificate=None):
        for path, content in files.items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_bytes(content)
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path))
        server.login = login and f"Basic {base64.b64encode(login).decode()}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        servers.append(server)
        return f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def ask(url, suite="./", login=None, ca_certificate=None):
    # DIRECT keeps the request on loopback, whatever proxy this machine's apt has.
    with index.with_only("apt", index.Source(url, suite, login, "DIRECT", ca_certificate), time.monotonic()) as tool:
        return index.versions_on_offer(tool, ["doca-*", "apt"])


def test_a_flat_repository_offers_only_its_own_packages_for_this_architecture(serve):
    assert ask(serve({"Packages.gz": gzip.compress(PACKAGES)})) == FOUND


def test_a_repository_with_suites_and_components_is_read(serve):
    own = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    url = serve({f"dists/noble/doca/binary-{own}/Packages": PACKAGES})
    assert ask(url, "noble doca") == FOUND
    with pytest.raises(SourceError, match=r"The index of http://127.0.0.1:\d+ cannot be read. .*404"):
        ask(url)


def test_a_login_is_sent(serve):
    url = serve({"Packages": PACKAGES}, login=b"ops:hunter2")
    assert ask(url, login=("ops", "hunter2")) == FOUND
    with pytest.raises(SourceError, match="401"):
        ask(url, login=("ops", "wrong"))


@pytest.mark.parametrize("damaged", [PACKAGES[:30], b"<html>Sign in</html>"])
def test_an_index_that_is_cut_off_or_is_a_web_page_is_an_error(serve, damaged):
    release = f"SHA256:\n {hashlib.sha256(PACKAGES).hexdigest()} {len(PACKAGES)} Packages\n".encode()
    assert ask(serve({"Release": release, "Packages": PACKAGES})) == FOUND
    with pytest.raises(SourceError, match="cannot be read"):
        ask(serve({"Packages": damaged}))


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_a_private_ca_is_trusted_only_when_it_is_given(serve, tmp_path):
    certificate, key = tmp_path / "mirror.pem", tmp_path / "mirror.key"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=mirror"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([*request.split(), *names], check=True, capture_output=True)
    url = serve({"Packages": PACKAGES}, certificate=(certificate, key))
    assert ask(url, ca_certificate=certificate.read_text()) == FOUND
    with pytest.raises(SourceError, match=r"(?i)certificate"):
        ask(url)
