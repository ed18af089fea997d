"""`python -m lab.rotation`: the arguments for make that run today's slice of the slow tests."""

import subprocess

from .shell import CHECKOUT

FIXED = ["scenario-default", "scenario-vm", "scenario-peermem", "story-busy"]
# Each slice takes one emulating core at most 25 minutes.
SLICES = [
    ["story-dnf", "story-firmware", "story-network ONLY=test_accept.py"],
    ["story-interrupted", "story-timer"],
    ["story-roll", "story-slow_host"],
    ["story-preflight", "story-own_plays", "story-ubuntu_names"],
    ["story-first_install", "story-second_day"],
    ["story-power_cut"],
    ["story-secrets", "story-extras"],
    ["story-upkeep", "story-slurm_files"],
    ["story-libraries"],
    ["story-cdi", "story-runtimes"],
    ["story-debian13", "scenario-ofed", "scenario-amd_driver"],
    ["scenario-nvidia_driver", "scenario-host_tuning", "scenario-nccl", "scenario-staged"],
    ["story-infiniband"],
    ["story-kubernetes"],
    ["story-evpn"],
    ["story-network ONLY=test_sriov.py"],
    ["story-network ONLY=test_stateless.py"],
    ["story-network ONLY=test_reference.py"],
    ["story-network ONLY=test_benchmark.py"],
]
# These tell one long story each, and fit no slice. `make test-all` runs them before a release.
TOO_LONG = [
    *(
        f"story-{name}"
        for name in ("amd", "image", "iommu", "kernel", "real_driver", "remove", "repair", "secure_boot")
    ),
    *(f"story-{name}" for name in ("slurm", "takeover", "upgrade")),
    *(f"story-network ONLY=test_{name}.py" for name in ("backends", "new_cluster")),
]


def slice_of(seconds):
    return SLICES[seconds // 86400 % len(SLICES)]


if __name__ == "__main__":
    # By the commit's date, so that running CI again on a commit runs the same tests.
    print(*slice_of(int(subprocess.check_output(["git", "show", "--no-patch", "--format=%ct"], cwd=CHECKOUT))))
