"""A throwaway systemd container with no network."""

import json
import resource
import shlex
import shutil
import subprocess

from .image import USUAL, image, kernel
from .payload import mirror_variables, payload
from .shell import CACHE, cache_bytecode, run, say

# A process that holds a stand-in for a GPU.
START_JOB = "touch /dev/nvidia0 && systemd-run --unit job sh -c 'exec sleep infinity </dev/nvidia0'"


class Container:
    def __init__(self, name, system=USUAL):
        self.name, self.system = name, system
        self.directory = CACHE / "guests" / name

    def create(self, tree=None, options=(), network_of=None, tag=None):
        """`tree` is a HostTree whose devices stand in for the container's. `options` and `tag` are podman's."""
        self.destroy()
        self.directory.mkdir(parents=True)
        files = min(resource.getrlimit(resource.RLIMIT_NOFILE)[1], 65536)
        masked = "/sys/module:/proc/modules" + ("" if tree else ":/sys/bus/pci:/sys/class/infiniband")
        devices = ("/sys/class", "/sys/devices", "/sys/bus/pci") if tree else ()
        network = f"container:{network_of.name}" if network_of else "none"
        say(f"starting container {self.name}")
        identity = run(
            # crun refuses hybrid cgroups.
            *["podman", "--runtime", "runc", "run", "--detach", "--name", self.name, "--pull=never"],
            f"--network={network}",
            *["--systemd=always", f"--ulimit=nofile={files}:{files}", "--ulimit=nproc=4096:4096"],
            # The machine's own NICs and GPUs must not decide a test.
            f"--security-opt=mask={masked}",
            f"--volume={payload() / 'tree'}:/srv/lab:ro",
            *(f"--volume={tree.path(path)}:{path}" for path in devices),
            *options,
            tag or imported_image(image(self.system)),
            "/sbin/init",
        )
        (self.directory / "id").write_text(identity.strip())
        # One network has room for one mirror.
        self.wait_until(f"systemctl -q is-active {'basic.target' if network_of else 'lab-mirror'}")
        cache_bytecode(self)
        (self.directory / "inventory.json").write_text(json.dumps(self.inventory()))

    def destroy(self):
        run("podman", "rm", "--force", "--ignore", "--time=0", self.name)
        shutil.rmtree(self.directory, ignore_errors=True)

    def cut_power(self):
        """Kill every process at once, and start again."""
        run("podman", "kill", self.name)
        run("podman", "wait", self.name)
        run("podman", "--runtime", "runc", "start", self.name)
        self.wait_until("systemctl -q is-active lab-mirror")

    def inventory(self):
        connection = {
            "ansible_connection": "lab_container",
            "lab_containers": str(self.directory.parent),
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

    def process(self):
        """Its first one, by which nsenter finds its namespaces."""
        return run("podman", "inspect", "--format={{.State.Pid}}", self.name).strip()

    def wait_until(self, condition, seconds=120):
        self.shell(f"timeout {seconds} sh -c {shlex.quote(f'until {condition}; do sleep 0.2; done')}")

    def shell(self, script):
        identity = (self.directory / "id").read_text()
        return run("runc", "exec", "--env=HOME=/root", identity, "sh", "-c", script, stdin=subprocess.DEVNULL)


def imported_image(directory):
    tag = f"localhost/gpufabric-lab:{directory.name}"
    if not run("podman", "images", "--quiet", "--filter", f"reference={tag}"):
        say("importing the image into podman")
        with subprocess.Popen(["tar", "-C", directory / "root", "-c", "."], stdout=subprocess.PIPE) as archive:
            run("podman", "import", "-", tag, stdin=archive.stdout)
    return tag
