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
            "gpu_share": None,
            "cidr": f"{prefix}::1/64",
            "gateway": f"{prefix}::2",
            "plane": n % planes,
        }

    host = {"hostname": f"gpu{number}", "address": f"192.0.2.{number + 1}", "gpus": 8, "dmabuf": False, "programs": {}}
    host.update(node=host["hostname"], interface="eth0", gpu_limit=None)
    return {**host, "perftest": ["--report_gbits"], "rails": [rail(n) for n in range(rails)], **extra}


def fleet(count, **options):
    return {f"gpu{number}": node(number, **options) for number in range(count)}


def run(hosts, slow=(), cut=(), nccl="", **variables):
    """Returns the reports, and each round's jobs."""
    slow, cut = set(slow), set(cut)
    settings, session, rounds = normalise(variables), Session(hosts), []

    def answer(job):
        if session.stage == "nccl":
            return {"rc": 0, "output": nccl}
        test = session.running[job["test"]]
        ends = {tuple(test["from"]), tuple(test["to"])}
        if test["kind"] == "bandwidth":
            return {"rc": 0, "output": "Failed" if ends & cut else TABLE.format(100 if ends & slow else 390)}
        lost = test["kind"] == "across" or (ends & cut and test["kind"] == "peer")
        return {"rc": 1, "otherwise_rc": 1} if lost else {"rc": 0}

    session.advance({}, settings)
    while session.jobs:
        rounds.append(session.jobs)
        assert len(rounds) < 8
        session.advance({host: list(map(answer, jobs)) for host, jobs in session.jobs.items()}, settings)
    return session.reports(settings), rounds
