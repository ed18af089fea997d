from lab import rotation
from lab.shell import CHECKOUT


def test_each_slow_test_is_in_ci_or_is_listed_as_too_long_for_it():
    stories = CHECKOUT / "tests/integration"
    existing = [
        *(f"scenario-{file.parent.name}" for file in CHECKOUT.glob("molecule/*/molecule.yml")),
        *(f"story-{file.stem.removeprefix('test_')}" for file in stories.glob("test_*.py")),
        *{f"story-{file.parent.name}" for file in stories.glob("*/test_*.py") if file.parent.name != "network"},
        *(f"story-network ONLY={file.name}" for file in stories.glob("network/test_*.py")),
    ]
    listed = [*rotation.FIXED, *rotation.TOO_LONG, *(target for targets in rotation.SLICES for target in targets)]
    assert sorted(listed) == sorted(existing)


def test_the_slices_take_turns_by_the_day():
    assert [rotation.slice_of(86400 * day + 5) for day in range(len(rotation.SLICES))] == rotation.SLICES
