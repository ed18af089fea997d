"""A throwaway systemd container with no network."""

import json
import resource
import shutil
import subprocess

from .image import USUAL, image, kernel
from .payload import mirror_variables, payload
from .shell import CACHE, run, say

# A process that holds a stand-in for a GPU.
START_JOB = "touch /dev/nvidia0 && systemd-run --unit job sh -c 'exec sleep infinity </dev/nvidia0'"


class Container:
    def __init__(self, name, system=USUAL):
        self.name, self.system = name, system
        self.directory = CACHE / "guests" / name

    def create(self, sys_class=None):
        """`sys_class` is a directory to stand in for /sys/class."""
        self.destroy()
        self.directory.mkdir(parents=True)
        files = min(resource.getrlimit(resource.RLIMIT_NOFILE)[1], 65536)
        masked = "/sys/bus/pci:/sys/module:/proc/modules" + ("" if sys_class else ":/sys/class/infiniband")
        say(f"starting container {self.name}")
        run(
            # crun refuses hybrid cgroups.
            *["podman", "--runtime", "runc", "run", "--detach", "--name", self.name, "--pull=never"],
            *["--network=none", "--systemd=always", f"--ulimit=nofile={files}:{files}", "--ulimit=nproc=4096:4096"],
            # The machine's own NICs and GPUs must not decide a test.
            f"--security-opt=mask={masked}",
            f"--volume={payload() / 'tree'}:/srv/lab:ro",
            *([f"--volume={sys_class}:/sys/class:ro"] if sys_class else []),
            imported_image(image(self.system)),
            "/sbin/init",
        )
        self.shell("timeout 120 sh -c 'until systemctl -q is-active lab-mirror; do sleep 0.2; done'")
        (self.directory / "inventory.json").write_text(json.dumps(self.inventory()))

    def destroy(self):
        run("podman", "rm", "--force", "--ignore", "--time=0", self.name)
        shutil.rmtree(self.directory, ignore_errors=True)

    def inventory(self):
        connection = {
            "ansible_connection": "containers.podman.podman",
            "ansible_python_interpreter": "/usr/bin/python3",
            "ansible_become": False,
        }
        # As in an image build: a kernel that is not running, and a NIC model in place of NICs.
        variables = {**mirror_variables(), "rdma_kernel": kernel(self.system), "rdma_nic_model": "cx7_roce"}
        return {"gpu_nodes": {"hosts": {self.name: connection}, "vars": variables}}

    def testinfra(self):
        import testinfra  # `make demo` runs without it

        return testinfra.get_host(f"podman://{self.name}")

    def upload(self, source, destination):
        run("podman", "cp", source, f"{self.name}:{destination}")

    def shell(self, script):
        return run("podman", "exec", self.name, "sh", "-c", script, stdin=subprocess.DEVNULL)


def imported_image(directory):
    tag = f"localhost/gpufabric-lab:{directory.name}"
    if not run("podman", "images", "--quiet", "--filter", f"reference={tag}"):
        say("importing the image into podman")
        with subprocess.Popen(["tar", "-C", directory / "root", "-c", "."], stdout=subprocess.PIPE) as archive:
            run("podman", "import", "-", tag, stdin=archive.stdout)
    return tag
