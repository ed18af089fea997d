"""Real OpenSM and infiniband-diags on ibsim's simulated fabric. Each host is a container with a stand-in sysfs."""

import contextlib
import json
import shutil

from . import debian
from .container import Container
from .host_tree import HostTree
from .shell import CACHE, LAB, run

PRELOAD = "/usr/lib/x86_64-linux-gnu/umad2sim/libumad2sim.so"
_STANDINS = LAB / "standins"
_IBSIM = "ibsim -s -N 12000 -S 400 -P 40000 /run/net 0<>/run/console"


class Fabric:
    """The simulator, in a container whose network the hosts share."""

    def __init__(self, name, wiring):
        self.wiring, self.simulator, self.hosts, self.trees = wiring, Container(f"gpufabric-{name}"), {}, {}
        self.directory = CACHE / "guests" / f"gpufabric-{name}-trees"

    @classmethod
    @contextlib.contextmanager
    def running(cls, name, wiring):
        fabric = cls(name, wiring)
        try:
            fabric._start()
            yield fabric
        finally:
            for container in (*fabric.hosts.values(), fabric.simulator):
                container.destroy()
            shutil.rmtree(fabric.directory, ignore_errors=True)

    def _start(self):
        shutil.rmtree(self.directory, ignore_errors=True)
        self.directory.mkdir(parents=True)
        (self.directory / "net").write_text(self.wiring.net_file())
        self.simulator.create(options=[f"--volume={self.directory}:/srv/trees", "--cap-add=NET_ADMIN"])
        debian.install(self.simulator, "ibsim-utils", "libumad2sim0")
        self.simulator.shell(f"cp /srv/trees/net /run && mkfifo /run/console && systemd-run sh -c '{_IBSIM}'")
        self.simulator.wait_until("grep -q sim:ctl /proc/net/unix")

    def ask(self, adapter, command):
        """Run a tool as if on that adapter."""
        return self.simulator.shell(f"cd /tmp && SIM_HOST={adapter} LD_PRELOAD={PRELOAD} {command}")

    def add_hosts(self):
        adapters = {}
        for number, name in enumerate(self.wiring.hosts, 1):
            tree = self.trees[name] = HostTree(self.directory / name, name)
            for rail in range(self.wiring.rails):
                guid = self.wiring.guids[f"{name}-{rail}"] + 1
                gid = f"fe80::{guid.to_bytes(8, 'big').hex(':', 2)}"
                tree.nic(f"mlx5_{rail}", tree.socket(0), state="init", gids=[(gid, 1)])
                tree.write(f"/sys/class/infiniband/mlx5_{rail}/node_desc", "MT4129 ConnectX7   Mellanox Technologies")
                adapters[f"{name}-{rail}"] = f"/srv/trees/{name}/sys/class/infiniband/mlx5_{rail}/ports/1"
            self.hosts[name] = Container(f"{self.simulator.name}-{name}")
            self.hosts[name].create(tree, [f"--hostname={name}"], network_of=self.simulator)
            self._equip(self.hosts[name], name, number)
        (self.directory / "adapters.json").write_text(json.dumps(adapters))
        self.simulator.upload(_STANDINS / "port_state.py", "/root/port_state.py")
        self.simulator.shell(f"systemd-run --working-directory=/tmp python3 /root/port_state.py {PRELOAD}")

    def _equip(self, host, name, number):
        # ibsim tells its clients apart by their process ids, so each host gets a range of its own.
        start_at = f"echo {number * 6000} > /proc/sys/kernel/ns_last_pid"
        run("nsenter", "--pid", f"--target={host.process()}", "sh", "-c", start_at)
        debian.install(host, "libumad2sim0")
        debian.offer(host, "opensm")
        host.upload(_STANDINS / "on_adapter.sh", "/usr/local/bin/smpquery")
        host.shell(
            "ln -s smpquery /usr/local/bin/sminfo && mkdir /etc/systemd/system/gpufabric-opensm-.service.d &&"
            f" printf '[Service]\\nWorkingDirectory=/tmp\\nEnvironment=SIM_HOST={name}-0 LD_PRELOAD={PRELOAD}\\n'"
            " > /etc/systemd/system/gpufabric-opensm-.service.d/lab.conf"
        )

    def swap(self, one, other):
        self.wiring.swap(one, other)
        commands = [f'Unlink "{node}"[1]' for node in (one, other)]
        commands += ['Link "{}"[1] "{}"[{}]'.format(node, *self.wiring.far_ends[node, 1]) for node in (one, other)]
        for command in commands:
            self.simulator.shell(f"echo '{command}' > /run/console && sleep 0.5")

    def inventory(self, **groups):
        usual = self.simulator.inventory()["gpu_nodes"]
        connection = usual["hosts"][self.simulator.name]
        hosts = {name: {**connection, "ansible_host": host.name} for name, host in self.hosts.items()}
        variables = {**usual["vars"], "rdma_nic_model": "auto", "verify_ignore": "peermem_missing"}
        others = {group: {"hosts": dict.fromkeys(names)} for group, names in groups.items()}
        path = self.directory / "inventory.json"
        path.write_text(json.dumps({"gpu_nodes": {"hosts": hosts, "vars": variables}, **others}))
        return path
