---
# Only these are tried again: a failed compile would fail the same way, after as many minutes.
_rdma_passing_trouble: Failed to (fetch|download|update apt cache|lock)|Could not get lock|Unable to fetch|Cannot download
