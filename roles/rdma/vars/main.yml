---
# Only these are tried again: a failed compile would fail the same way, after as many minutes.
_rdma_transient_error_pattern: Failed to (fetch|download|update apt cache|lock)|Could not get lock|Unable to fetch|Cannot download
# Where systemd does not run, as in a chroot, systemctl then only changes links.
_rdma_systemd_environment:
  SYSTEMD_OFFLINE: "{{ '0' if _rdma_run.facts.os.systemd else '1' }}"
_rdma_list_packages:
  apt: [dpkg-query, --show, '--showformat=${Package}\n']
  dnf: [rpm, --query, --all, '--queryformat=%{NAME}\n']
