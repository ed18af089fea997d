"""The variables of the rdma role."""

from __future__ import annotations

from dataclasses import dataclass

from .. import values
from ..declaration import variable
from ..values import boolean, choice, integer, list_of, matching, text

_batch = matching(r"[1-9][0-9]*|([1-9][0-9]?|100)%", "a number of hosts or a percentage, such as 4 or 25%")
_kernel_release = matching(r"[0-9][\w.+~-]*", "a kernel release, as `uname -r` prints it")
_secret = matching(r"[^\s\"]+", "text without spaces or double quotes")
_proxy = matching(
    r"https?://([\w.~%!*+,=:-]+@)?([\w.-]+|\[[0-9a-fA-F:]+\])(:[0-9]+)?/?",
    "an address such as http://proxy.example.org:3128, with special characters of a login percent-encoded",
)
_runtimes = choice("docker", "podman", "enroot", "pyxis", "apptainer")
_runtime = values.Reader(
    _runtimes.takes, lambda value: _runtimes(value).replace("pyxis", "enroot"), takes_free_text=False
)


@dataclass(frozen=True)
class RdmaVariables:
    rdma_hosts: tuple[str, ...] = variable(
        "gpu_nodes",
        values.names,
        "The host pattern of the playbooks. Pass it with `-e`, as it is needed before any host is known.",
    )
    rdma_serial: tuple[str, ...] = variable(
        [1, "25%"],
        list_of(_batch),
        "The batch sizes of the rolling update, each a number of hosts or a percentage. The last size repeats.",
    )
    rdma_max_fail_percentage: int = variable(
        0, integer(0, 100), "The rolling update stops once more than this share of the hosts tried so far has failed."
    )
    rdma_bringup: bool = variable(
        False,
        boolean,
        "Set this for a new cluster. A link fault then does not stop the rolling update, and fails its host at the"
        " end.",
    )
    rdma_reboot: bool = variable(
        True, boolean, "Whether any role may reboot. If not, a required reboot is reported as `reboot_pending`."
    )
    rdma_reboot_on_ofed: bool = variable(True, boolean, "Whether installing or upgrading OFED reboots the host.")
    rdma_reboot_before_driver: bool = variable(
        False, boolean, "Makes `site` reboot between OFED and the driver as well."
    )
    rdma_reboot_timeout: int = variable(1200, integer(1), "Seconds to wait for a host to come back.")
    rdma_link_timeout: int = variable(
        120, integer(0), "Seconds to wait for links before writing nccl.conf, after a reboot or when no rail is ready."
    )
    rdma_kernel: str | None = variable(
        None,
        _kernel_release,
        "The kernel release to build for. Unset, the running one; for a first install, a newer one that the next boot"
        " takes; in an image, the newest.",
    )
    rdma_image: bool = variable(
        False, boolean, "The target is an image, so nothing is loaded, started or rebooted, and no hardware is read."
    )
    rdma_gpudirect: str = variable(
        "auto",
        choice("auto", "peermem", "dmabuf"),
        "How NICs reach GPU memory. `auto` is peermem wherever the RDMA stack offers the peer-memory API.",
        in_snapshot=True,
    )
    rdma_nic_model: str = variable(
        "auto",
        values.keyword,
        "`auto`, or `cx4` to `cx9`, `bf2` or `bf3` joined to `_ib` or `_roce`, such as `cx7_roce`. Only such ports"
        " are rails.",
        in_snapshot=True,
    )
    rdma_fabric_subnets: tuple[str, ...] = variable(
        [],
        list_of(values.subnet),
        "The CIDRs of the compute fabric. Only ports with an address in them are rails, and jobs use that address.",
        in_snapshot=True,
    )
    rdma_exclude: tuple[str, ...] = variable(
        [],
        values.names,
        "The devices never to use as rails, by name, network interface or PCI address, such as `mlx5_4`.",
        in_snapshot=True,
    )
    rdma_rail_names: bool = variable(
        False,
        boolean,
        "Whether rail N has the same device and interface name on every host, such as `mlx5_rail0` and `rail0`.",
    )
    rdma_libraries: tuple[str, ...] = variable(
        [],
        list_of(choice("ucx", "nvshmem", "mooncake")),
        "The libraries beside NCCL that get the same rails, GID and traffic class.",
        in_snapshot=True,
    )
    rdma_containers: tuple[str, ...] = variable(
        [],
        list_of(_runtime),
        "The runtimes whose containers get the host's nccl.conf and the files that go with it. Docker's and Podman's"
        " also get the rails, with `--device gpufabric.rdma/rails=all`. `pyxis` means enroot.",
        in_snapshot=True,
    )
    rdma_ibgda: bool = variable(
        False,
        boolean,
        "Whether to set the driver's options that let a GPU drive a NIC itself, for NVSHMEM. It needs a reboot, and"
        " weakens the isolation between users.",
        in_snapshot=True,
    )
    rdma_expected_rails: int | None = variable(
        None, integer(1, 32), "How many rails the host must have.", in_snapshot=True
    )
    rdma_expected_gpus: int | None = variable(
        None, integer(0, 64), "How many GPUs the host must have.", in_snapshot=True
    )
    rdma_expected_rate: float | None = variable(
        None, values.number(1, 10000), "The rate in Gb/s that each rail must have.", in_snapshot=True
    )
    rdma_accept_rails: bool = variable(
        False,
        boolean,
        "Pass `-e rdma_accept_rails=true` once after removing or changing a NIC or GPU on purpose. The present"
        " hardware is then recorded as correct.",
    )
    rdma_sysroot: str = variable(
        "/", text, "For `plan` and `verify`, a copy of a host's root directory to read in place of the live host."
    )
    rdma_snapshot: str | None = variable(
        None, text, "For `plan` and `verify`, a snapshot file on the controller to read in place of the live host."
    )
    rdma_snapshot_mask: bool = variable(
        False, boolean, "Makes the `snapshot` playbook mask host names, GUIDs and addresses."
    )
    rdma_output_dir: str = variable(
        "./rdma-output",
        text,
        "Where plans, reports and snapshots go on the controller, relative to the caller's directory.",
    )
    rdma_templates_dir: str | None = variable(
        None,
        text,
        "A directory on the controller whose templates replace the collection's templates of the same name, in `site`"
        " and in `plan`.",
    )
    rdma_mirror_username: str | None = variable(
        None, _secret, "The login of a mirror. It is never sent to NVIDIA's own servers.", secret=True
    )
    rdma_mirror_password: str | None = variable(
        None, _secret, "The password of a mirror. Keep it in Ansible Vault.", secret=True
    )
    rdma_mirror_ca_file: str | None = variable(
        None,
        text,
        "A PEM file on the controller with the CA certificates of your mirrors. They are trusted for the mirrors only.",
    )
    rdma_proxy: str | None = variable(
        None,
        _proxy,
        "The proxy for the indexes, keys and packages of the repositories that the collection adds. Unset, the"
        " package manager's.",
        secret=True,
    )
    rdma_epel: bool = variable(
        True,
        boolean,
        "On EL, whether EPEL may be added when no source of the host has dkms. No other package is taken from it.",
    )
    rdma_epel_mirror: str | None = variable(
        None, values.url, "A mirror of `https://dl.fedoraproject.org/pub/epel`, with the same layout."
    )
    rdma_epel_repo_url: str | None = variable(
        None, values.url, "The full address of EPEL's repository, for a mirror with another layout."
    )
    rdma_epel_key_urls: tuple[str, ...] = variable(
        [], list_of(values.url), "The addresses of EPEL's signing keys. Unset, the release's key at the mirror's top."
    )
    rdma_epel_key_fingerprints: tuple[str, ...] = variable(
        [], list_of(values.fingerprint), "The fingerprints of the keys to trust for EPEL. Unset, Fedora's."
    )
    rdma_package_timeout: int = variable(
        300, integer(0), "Seconds for which a held package lock or a failing mirror is tried again."
    )
    rdma_preflight_ignore: tuple[str, ...] = variable(
        [],
        list_of(
            choice(
                "disk",
                "secure_boot",
                "ofed_dependents",
                "next_kernel",
                "doca_kernel",
                "removals",
                "new_kernel",
                "firmware",
                "image_target",
            )
        ),
        "The preflight checks to skip, such as `disk`. Each check's error message gives its name.",
    )
    rdma_busy_ignore: tuple[str, ...] = variable(
        [],
        values.names,
        "The names of processes that hold a GPU or an RDMA device and do not make the host busy, such as a monitoring"
        " agent.",
    )
    rdma_drain: str | None = variable(
        None,
        choice("slurm", "kubernetes", "command"),
        "How to drain a host before a change that would disturb its jobs. Unset, a busy host is deferred.",
    )
    rdma_drain_timeout: int = variable(
        1800, integer(0), "Seconds to wait for a drained host's jobs to end. After that it is deferred."
    )
    rdma_drain_host: str | None = variable(
        None, text, "The inventory host on which the drain and resume commands run. Unset, the host itself."
    )
    rdma_drain_node: str | None = variable(
        None,
        matching(r"\w[\w.-]*", "the node's name in the scheduler"),
        "The host's name in the scheduler. Unset, its short host name.",
    )
    rdma_drain_command: str | None = variable(
        None,
        text,
        "With `rdma_drain=command`, a command that keeps new work off the host. `RDMA_NODE` holds its name.",
        secret=True,
    )
    rdma_resume_command: str | None = variable(None, text, "The command that undoes `rdma_drain_command`.", secret=True)
    rdma_fail_unfinished: bool = variable(
        False, boolean, "Whether a host that is deferred, or still needs a reboot, fails at the end of the run."
    )
    rdma_own_variables: tuple[str, ...] = variable(
        [],
        values.names,
        "Variables of yours whose names are nearly those of this collection's. Any other such name is taken for a"
        " typing mistake, and stops the run.",
    )
