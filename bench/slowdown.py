# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Latency by message size, as tables and plots, from any network."""

import shutil
import subprocess
from pathlib import Path
from typing import Callable

from harness import Bench, BenchError
from results import Cell
from samples import Sample, Unloaded, goodput_gbps, percentile, read_samples

SHORT = 1400
LONG = 500_000
CLASSES = {"To 1,400 B": (1, SHORT), "To 10 KB": (SHORT + 1, 10_000),
           "To 100 KB": (10_001, 100_000), "To 500 KB": (100_001, LONG - 1),
           "To 1 MB": (LONG, 1_000_000)}

# Okabe and Ito's, which stay distinct with colour blindness.
COLOURS = ["#0072b2", "#d55e00", "#e69f00", "#cc79a7", "#009e73", "#56b4e9",
           "#000000", "#999999"]
BUCKETS = 10

Rows = dict[str, list[Sample]]


def short_us(samples: list[Sample], percent: int,
             limit: int = SHORT) -> float | None:
    return percentile((s.us for s in samples if s.request <= limit), percent)


def long_us(samples: list[Sample], percent: int) -> float | None:
    return percentile((s.us for s in samples if s.request >= LONG), percent)


def by_class(samples: list[Sample], figure: Callable[[Sample], float],
             percent: int) -> list[Cell]:
    return [percentile((figure(s) for s in samples
                        if low <= s.request <= high), percent)
            for low, high in CLASSES.values()]


def side_by_side(bench: Bench, title: str, rows: Rows) -> None:
    columns = {f"{name} P{percent}": by_class(samples, lambda s: s.us, percent)
               for name, samples in rows.items() for percent in (50, 99)}
    table = bench.result.table(title, ["Request", *columns])
    for cells in zip(CLASSES, *columns.values()):
        table.add(*cells)


def size_label(length: int) -> str:
    if length >= 999_500:
        return "1M"
    if length >= 10_000:
        return f"{length / 1000:.0f}K"
    return f"{length / 1000:.1f}K" if length >= 1000 else str(length)


def buckets(samples: list[Sample]) -> list[list[Sample]]:
    ordered = sorted(samples, key=lambda s: s.request)
    return [ordered[len(ordered) * i // BUCKETS:
                    len(ordered) * (i + 1) // BUCKETS] for i in range(BUCKETS)]


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def plot(path: Path, title: str, rows: Rows, unloaded: Unloaded,
         percent: int) -> None:
    tenths = {name: buckets(samples) for name, samples in rows.items()
              if len(samples) >= BUCKETS}
    if not tenths:
        return
    tics = ", ".join(f"'{size_label(bucket[-1].request)}' {i}" for i, bucket
                     in enumerate(next(iter(tenths.values()))))
    curves = ", ".join(
        f"'-' with linespoints lw 2 pt {5 + i} ps 0.5 "
        f"lc rgb '{COLOURS[i % len(COLOURS)]}' title {quoted(name)}"
        for i, name in enumerate(tenths))
    script = [
        "set terminal svg size 780,320 font 'sans-serif,12' noenhanced "
        "background 'white'",
        f"set title {quoted(title)}",
        "set xlabel 'Request bytes (longest in each tenth of the RPCs)'",
        f"set ylabel 'P{percent} slowdown'",
        "set logscale y", "set yrange [1:*]", f"set xtics ({tics}) nomirror",
        "set grid ytics", "set key outside right top Left reverse",
        f"plot {curves}"]
    for row in tenths.values():
        script += [f"{i} {percentile(map(unloaded.slowdown, b), percent)}"
                   for i, b in enumerate(row)] + ["e"]
    path.write_text(subprocess.run(
        ["gnuplot"], input="\n".join(script) + "\n", text=True, check=True,
        stdout=subprocess.PIPE).stdout)


def report_slowdown(bench: Bench, title: str, rows: Rows,
                    unloaded: Unloaded) -> None:
    table = bench.result.table("Slowdown by request length",
                               ["Row", "Percentile", *CLASSES])
    for percent in (50, 99):
        for name, samples in rows.items():
            table.add(name, f"P{percent}",
                      *by_class(samples, unloaded.slowdown, percent))
    if not shutil.which("gnuplot"):
        print("No plots: gnuplot is not installed.")
        return
    for percent in (50, 99):
        plot(bench.out / f"{bench.out.name}-p{percent}.svg", title, rows,
             unloaded, percent)


def report_logs(bench: Bench, logs: Path) -> None:
    """Each folder in logs is a row, of the .samples files anywhere in it."""
    found = {folder.name: [read_samples(path) for path
                           in sorted(folder.rglob("*.samples"))]
             for folder in sorted(logs.iterdir()) if folder.is_dir()}
    idle = [s for name, clients in found.items() for client in clients
            for s in client if name.startswith("unloaded")]
    found = {name: clients for name, clients in found.items()
             if clients and not name.startswith("unloaded")}
    if not idle or not found:
        raise BenchError(f"{logs} needs unloaded/*.samples, and "
                         "NAME/*.samples for each row")
    rows = {name: [s for client in found[name] for s in client]
            for name in bench.pick(list(found))}
    table = bench.result.table(
        "Times in µs; goodput in Gbit/s for each client",
        ["Row", "RPCs", "Failed", "Short P50", "Short P99", "Long P50",
         "Goodput"])
    for name, samples in rows.items():
        table.add(name, len(samples), sum(s.error != 0 for s in samples),
                  short_us(samples, 50), short_us(samples, 99),
                  long_us(samples, 50), goodput_gbps(found[name]))
    report_slowdown(bench, logs.resolve().name, rows, Unloaded(idle))
