"""site, a failure and remove at the highest verbosity, with a secret in each variable that they use."""

import json

from lab import playbook
from lab.packages import BROKEN_DRIVER
from lab.payload import MIRROR

SECRET = "plantedsecret"
OPTIONS = ["-vvvv", "--diff", "--vault-password-file=password", "-e", "@vault.yml"]
VAULTED = {
    "nccl_settings": {"NCCL_COMM_ID": f"{SECRET}1"},
    "rdma_exclude": [f"{SECRET}2"],
    "rdma_busy_ignore": [f"{SECRET}3"],
    "verify_waivers": [{"id": "rate_low", "subject": "mlx5_0", "reason": f"{SECRET}4"}],
    "rdma_mirror_username": f"{SECRET}5",
    "rdma_resume_command": f"echo {SECRET}6",
    "ofed_mirror": f"{MIRROR}/{SECRET}7/../doca",
}
TYPED = {
    "rdma_mirror_password": f"{SECRET}8",
    "rdma_drain": "command",
    "rdma_drain_command": f"echo --token={SECRET}9",
    "host_command_install": True,
}


def test_no_secret_reaches_a_log_a_report_or_a_backup(play, machine, tmp_path):
    (tmp_path / "password").write_text("lab")
    (tmp_path / "vault.yml").write_text(json.dumps(VAULTED))
    playbook.command("ansible-vault", "encrypt", "--vault-password-file=password", "vault.yml", cwd=tmp_path)
    (tmp_path / "typed.json").write_text(json.dumps(TYPED))

    def leaks(name, *options, **variables):
        run = play(name, *OPTIONS, "-e", "@typed.json", *options, **variables)
        files = [file for file in (tmp_path / "rdma-output").rglob("*") if file.is_file()]
        texts = [
            run.output,
            # The stand-in mirror runs on the same host, and logs each path that it is asked for.
            machine.shell(r"journalctl --no-pager | grep -v ' mirror\[[0-9]*\]: '"),
            *(file.read_text(errors="replace") for file in files),
        ]
        return [line[:300] for text in texts for line in text.splitlines() if SECRET in line]

    assert leaks("plan") == []
    assert leaks("site", "--check") == []
    assert leaks("site") == []
    assert f"NCCL_COMM_ID={SECRET}1" in machine.shell("cat /etc/nccl.conf")
    machine.shell("sed -i s/NCCL_IB_TC=.*/NCCL_IB_TC=0/ /etc/nccl.conf; chmod 640 /etc/apt/auth.conf.d/*")
    assert leaks("site") == []
    assert leaks("site", nvidia_driver_version=BROKEN_DRIVER, fails=True) == []
    assert leaks("remove", rdma_remove_confirm=True) == []
    assert machine.shell(f"grep -rls {SECRET} /etc /var/backups /tmp /root || true") == ""
