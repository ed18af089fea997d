"""A real kube-apiserver and etcd on loopback, with no node."""

import json
import subprocess
import time
from contextlib import ExitStack, contextmanager

from .programs import from_conda_forge
from .shell import free_port, run, write


def programs():
    return from_conda_forge("kubernetes-server=1.34", "kubernetes-client=1.34", "etcd")


@contextmanager
def api_server(directory):
    """Yields a kubectl command line for it."""
    port, store, peer = free_port(), f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}"
    key, config = directory / "accounts.key", directory / "kubeconfig"
    run("ssh-keygen", "-q", "-t", "rsa", "-m", "PEM", "-N", "", "-f", key)
    write(directory / "tokens", "lab,lab,1,system:masters\n")
    access = {
        "clusters": [
            {"name": "lab", "cluster": {"server": f"https://127.0.0.1:{port}", "insecure-skip-tls-verify": True}}
        ],
        "users": [{"name": "lab", "user": {"token": "lab"}}],
        "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab"}}],
    }
    write(config, json.dumps({"apiVersion": "v1", "kind": "Config", "current-context": "lab", **access}))
    servers = {
        "etcd": {
            "data-dir": directory / "etcd",
            "listen-client-urls": store,
            "advertise-client-urls": store,
            "listen-peer-urls": peer,
        },
        "kube-apiserver": {
            "etcd-servers": store,
            "cert-dir": directory,
            "token-auth-file": directory / "tokens",
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "secure-port": port,
            "service-account-key-file": key,
            "service-account-signing-key-file": key,
            "service-account-issuer": "lab",
            "endpoint-reconciler-type": "none",
            "allow-privileged": "true",
            "disable-admission-plugins": "ServiceAccount",
        },
    }
    kubectl = [str(programs() / "kubectl"), f"--kubeconfig={config}", f"--cache-dir={directory / 'cache'}"]
    with ExitStack() as running, (directory / "log").open("w") as log:
        for name, options in servers.items():
            argv = [programs() / name, *(f"--{option}={value}" for option, value in options.items())]
            running.callback(running.enter_context(subprocess.Popen(argv, stdout=log, stderr=log)).kill)
        deadline = time.monotonic() + 120
        while subprocess.run([*kubectl, "get", "namespace", "default"], capture_output=True, check=False).returncode:
            assert time.monotonic() < deadline, (directory / "log").read_text()[-2000:]
            time.sleep(1)
        yield kubectl
