"""Running commands, and the cache outside the checkout."""

import fcntl
import hashlib
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

LAB = Path(__file__).resolve().parent
CHECKOUT = LAB.parents[1]
CACHE = Path(os.environ.get("GPUFABRIC_CACHE") or Path.home() / ".cache" / "gpufabric")


def say(message):
    print(f"lab: {message}", file=sys.stderr, flush=True)


def run(*argv, **options):
    """Return a command's output, or raise with all that it printed."""
    done = subprocess.run([str(word) for word in argv], capture_output=True, text=True, check=False, **options)
    if done.returncode:
        raise RuntimeError(f"{' '.join(done.args)} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def captures():
    """The public captures. Without them the test is skipped."""
    import pytest  # `make demo` runs without it

    directory = CHECKOUT.parent / "shared" / "captures"
    if not directory.is_dir():
        pytest.skip("the public captures are not in ../shared/captures")
    return directory


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as free:
        free.bind(("127.0.0.1", 0))
        return free.getsockname()[1]


def write(path, content, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)
    path.chmod(mode)


def cached(name, sources, build):
    """The directory that `build` fills, built again whenever one of the source paths changes."""
    digest = hashlib.sha256()
    for source in sources:
        for file in sorted(source.rglob("*")) if source.is_dir() else [source]:
            digest.update(file.read_bytes() if file.is_file() else b"")
    directory = CACHE / f"{name}-{digest.hexdigest()[:12]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (directory / ".complete").exists():
            shutil.rmtree(directory, ignore_errors=True)
            directory.mkdir()
            build(directory)
            (directory / ".complete").touch()
    return directory


def cache_bytecode(machine):
    """Make a guest or container keep the bytecode of Ansible's modules. See bytecode_cache.py."""
    packages = "/usr/lib/python3/dist-packages"
    machine.upload(LAB / "bytecode_cache.py", packages)
    machine.shell(f"mkdir -p /var/cache/lab-bytecode && echo 'import bytecode_cache' > {packages}/bytecode_cache.pth")


def sample(path):
    return (CHECKOUT / "tests/samples" / path).read_text()
