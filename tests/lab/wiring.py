"""Made-up fat trees, as cables to judge or as a network file for ibsim."""

from plugins.plugin_utils._controller.cabling.model import Cable

_LEAVES_IN_A_POD = 32


class Wiring:
    """Each `group` hosts share a leaf for each rail. An adapter is called `HOST-RAIL`."""

    def __init__(self, hosts, rails=8, group=32):
        self.hosts, self.rails = [f"gpu{number + 1:02}" for number in range(hosts)], rails
        self.far_ends = {}  # by a node and its port, the switch and port above it
        self.modes = {}  # of the links that are not 4xHDR
        for number, host in enumerate(self.hosts):
            for rail in range(rails):
                self.far_ends[f"{host}-{rail}", 1] = (f"leaf{number // group * rails + rail:02}", number % group + 1)
        leaves = list(dict.fromkeys(leaf for leaf, _ in self.far_ends.values()))
        for number, leaf in enumerate(leaves):
            pod, place = divmod(number, _LEAVES_IN_A_POD)
            for side in (0, 1):
                self.far_ends[leaf, 63 + side] = (f"spine{2 * pod + side:02}", place + 1)
                if len(leaves) > _LEAVES_IN_A_POD:
                    self.far_ends[f"spine{2 * pod + side:02}", 64] = (f"core{side}", pod + 1)
        nodes = sorted({node for link in self.far_ends.items() for node, _ in link})
        self.guids = {node: 0x0002C90300000000 + 16 * number for number, node in enumerate(nodes, 1)}

    def swap(self, one, other):
        self.far_ends[one, 1], self.far_ends[other, 1] = self.far_ends[other, 1], self.far_ends[one, 1]

    def cables(self):
        found = []
        for (node, _), (switch, port) in self.far_ends.items():
            host, is_adapter, rail = node.partition("-")
            if is_adapter:
                found.append(Cable(host, f"mlx5_{rail}", rail, f"id-{switch}", switch, str(port)))
        return found

    def net_file(self):
        ports = {node: {} for node in self.guids}
        for near, far in self.far_ends.items():
            for (node, port), (peer, peer_port) in ((near, far), (far, near)):
                mode = self.modes.get(near, "4xHDR")
                ports[node][port] = f'[{port}] "{peer}"[{peer_port}] # lid 0 lmc 0 "{peer}" lid 0 {mode}'
        lines = []
        for node, guid in self.guids.items():
            if "-" in node:
                lines += ["devid=0x1021", f"caguid={guid:#x}", f'Ca 1 "{node}" # "{node.replace("-", " mlx5_")}"']
            else:
                head = f'Switch 64 "{node}" # "MF0;{node}:MQM9700/U1" enhanced port 0 lid 0 lmc 0'
                lines += ["devid=0xd2f2", f"switchguid={guid:#x}", head]
            lines += [*(line for _, line in sorted(ports[node].items())), ""]
        return "\n".join(lines) + "\n"
