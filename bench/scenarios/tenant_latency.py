# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""An inference tenant's short RPCs, beside a tenant that takes all it can."""

from dataclasses import replace

from harness import Bench, BenchError, scenario
from jobs import FABRIC, add_tenant
from slowdown import SHORT, short_us
from traffic import HOMA, Flow, Row, expect_no_failures, plan, run_rows
from workloads import Load

INFERENCE = Load("w3", FABRIC, share=0.2, dilation=3, warmup=3e-4)
HOSTS = range(FABRIC.hosts)
FLOOD = "--workload 500 --client-max 256"

# With servers drawn at random, so few long messages would leave links idle.
TRAINING = [Flow(HOMA, [other for other in HOSTS if other != host], [host],
                 "--workload 1000000 --client-max 2") for host in HOSTS]
RIVALS: dict[str, tuple[str, list[Flow]]] = {
    "alone": ("Alone", []),
    "training": ("Beside 1 MB training messages", TRAINING),
    "flood": ("Beside a flood of 500 B", [Flow(HOMA, HOSTS, HOSTS, FLOOD)]),
    "incast": ("Beside that flood, all to one",
               [Flow(HOMA, HOSTS[1:], HOSTS[:1], FLOOD)]),
}
NO_POLICY = "-none"


def beside(name: str, seconds: float) -> Row:
    title, rivals = RIVALS[name.removesuffix(NO_POLICY)]
    row = replace(INFERENCE.row(HOMA, seconds), title=title)
    row.flows |= {f"rival{n}": flow for n, flow in enumerate(rivals)}
    if name.endswith(NO_POLICY):
        return replace(row, title=f"{title}, no policy")
    add_tenant(row, "inference", "--priorities 4-7")
    add_tenant(row, "rival", "--priorities 0-3")
    for key, flow in row.flows.items():
        cgroup = "inference" if key == "main" else "rival"
        row.flows[key] = replace(flow, cgroups=dict.fromkeys(HOSTS, cgroup))
    return row


@scenario("tenant-latency")
def tenant_latency(bench: Bench) -> None:
    """W3 with priorities 4-7, beside closed loops with 0-3.

    The baseline is the better of the rows in which W3 is alone; one of them
    is always run.
    """
    seconds, seeds, length = plan(bench, 0.0015, [1])
    names = bench.pick([name + policy for policy in ("", NO_POLICY)
                        for name in RIVALS])
    if not any(name.startswith("alone") for name in names):
        names = [f"alone{NO_POLICY}", *names]
    outcomes = run_rows(bench, {name: beside(name, seconds) for name in names},
                        seeds)
    expect_no_failures(bench, outcomes)
    tails = {name: short_us(outcome.samples(), 99) or 0
             for name, outcome in outcomes.items()}
    if not all(tails.values()):
        raise BenchError("no short RPC; the run needs more seconds")
    alone = min(tails[name] for name in names if name.startswith("alone"))
    table = bench.result.table(
        f"{INFERENCE}; {FABRIC}; {length}. Times in µs",
        ["Row", "Short RPCs", "Short P50", "Short P99", "Over alone",
         "Busiest link, %", "Peak queue", "Drops", "CPU, %"])
    for name, outcome in outcomes.items():
        samples, ratio = outcome.samples(), tails[name] / alone
        gbps = max(outcome.port_gbps(f"port{host}") for host in HOSTS)
        table.add(outcome.row.title, sum(s.request <= SHORT for s in samples),
                  short_us(samples, 50), tails[name], ratio,
                  1e5 * gbps / FABRIC.mbps, outcome.peak_frames(),
                  outcome.drops(), outcome.cpu_percent())
        if name in RIVALS and name != "alone":
            bench.result.target(f"{outcome.row.title}: short P99 / alone",
                                ratio, "<=", 1.5)
