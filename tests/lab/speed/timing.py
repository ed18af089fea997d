import statistics
import time

ROUNDS = 3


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
