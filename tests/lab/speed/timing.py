import statistics
import time

from .. import release

ROUNDS = 3


def as_installed(directory):
    """Return the environment of an operator who has installed the collection, and has no ansible.cfg."""
    source = directory / "source"
    source.mkdir()
    env = release.installed(release.tarball(release.repository(source), directory), directory)
    return {**env, "ANSIBLE_PIPELINING": "false", "ANSIBLE_DISPLAY_SKIPPED_HOSTS": "true"}


def seconds(action):
    start = time.monotonic()
    action()
    return time.monotonic() - start


def medians(*actions):
    """In turns, so that a slow spell hits each alike."""
    return [
        statistics.median(times) for times in zip(*([seconds(action) for action in actions] for _ in range(ROUNDS)))
    ]


def ratio(ours, theirs):
    return f"{ours / theirs:.2f} ({ours:.3g} s / {theirs:.3g} s)"
