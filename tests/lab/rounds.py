"""A stand-in fabric that answers each command of a benchmark."""

from plugins.module_utils._gpufabric.settings.variables import normalise
from plugins.plugin_utils._controller.benchmark.session import Session

TABLE = "#bytes #iterations BW peak[Gb/sec] BW average[Gb/sec] MsgRate[Mpps]\n65536 5000 0.00 {} 0.7\n"


def node(number, rails=2, planes=2, **extra):
    def rail(n):
        prefix = f"fd02:{n % planes}:{number:x}{n:x}"
        return {
            "name": f"mlx5_{n}:1",
            "device": f"mlx5_{n}",
            "number": 1,
            "link_layer": "Ethernet",
            "rate": 400.0,
            "up": True,
            "netdev": f"fabric{n}",
            "mtu": 4200,
            "in_vrf": True,
            "gid_index": 3,
            "gpu": "0000:85:00.0",
            "gpu_is_amd": False,
            "rocm_id": None,
            "data_direct": False,
            "gpu_share": None,
            "rdma_mtu": 4096,
            "cidr": f"{prefix}::1/64",
            "gateway": f"{prefix}::2",
            "plane": n % planes,
        }

    host = {"hostname": f"gpu{number}", "address": f"192.0.2.{number + 1}", "gpus": 8, "dmabuf": False, "programs": {}}
    host.update(node=host["hostname"], interface="eth0", gpu_limit=None, leaf=None)
    return {**host, "perftest": ["--report_gbits"], "rails": [rail(n) for n in range(rails)], **extra}


def fleet(count, **options):
    return {f"gpu{number}": node(number, **options) for number in range(count)}


def nccl_output(busbw):
    channel = "gpu0:1:1 [0] NCCL INFO Channel 00/0 : 0[0] -> 8[0] [send] via NET/IB/0/GDRDMA"
    header = "# size count type time algbw busbw time algbw busbw"
    return f"{channel}\n{header}\n8 2 float 9 1 {busbw:.2f} 9 1 {busbw:.2f}\n# Avg bus bandwidth : {busbw:.2f}"


def run(hosts, slow=(), cut=(), nccl="", slow_gbps=100, soak_seconds=0, tires=(), noise=None, **variables):
    """Returns the reports, and each round's jobs. `nccl` is a run's output, or a function from its hosts to that.

    The rails in `tires` are slow only in the soak.
    """
    slow, cut = set(slow), set(cut)
    settings, session, rounds = normalise(variables), Session(hosts, soak_left=soak_seconds), []

    def answer(job):
        if session.stage in ("nccl", "search"):
            group = session.groups[job["test"]] if session.stage == "search" else list(hosts)
            return {"rc": 0, "output": nccl(group) if callable(nccl) else nccl}
        test = session.running[job["test"]]
        ends = {tuple(test["from"]), tuple(test["to"])}
        if test["kind"] == "bandwidth":
            is_slow = ends & slow or (session.stage == "soak" and ends & set(tires))
            gbps = slow_gbps if is_slow else round(390 + (noise.uniform(-4, 3) if noise else 0), 2)
            return {"rc": 0, "output": "Failed" if ends & cut else TABLE.format(gbps)}
        lost = test["kind"] == "across" or (ends & cut and test["kind"] == "peer")
        return {"rc": 1, "otherwise_rc": 1} if lost else {"rc": 0}

    session.advance({}, settings)
    while session.jobs:
        rounds.append(session.jobs)
        assert len(rounds) < 32
        session.advance({host: list(map(answer, jobs)) for host, jobs in session.jobs.items()}, settings)
    return session.reports(settings), rounds
