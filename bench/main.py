# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Run benchmark scenarios on an emulated fabric."""

import argparse
import importlib
import json
import re
import shutil
import sys
from dataclasses import asdict
from pathlib import Path

from harness import SCENARIOS, TOP, Bench, BenchError
from slowdown import report_logs

OUT = TOP / "build/bench"
DOCS = TOP / "Documentation"

# Of result.json. It goes up when a field is removed or changes meaning.
FORMAT_VERSION = 1


def words(text: str) -> list[str]:
    return text.lower().replace(",", " ").split()


def numbers(text: str) -> list[int]:
    return [int(word) for word in words(text)]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench/run", description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="scenarios:\n" + "\n".join(
            f"  {name:19}{(function.__doc__ or '').splitlines()[0]}"
            for name, function in SCENARIOS.items()))
    add = parser.add_argument
    add("scenarios", nargs="*", type=str.lower, metavar="SCENARIO",
        help="default: all but the demo")
    add("--rows", type=words, metavar="A,B", help="run only these rows")
    add("--seeds", type=numbers, metavar="1,2", help="seeds to pool")
    add("--seconds", type=float, help="guest time for each seed")
    add("--sysctl", action="append", default=[], metavar="NAME=VALUE",
        help="set net.homa.NAME on every host")
    add("--dilation", type=int, default=0, metavar="N",
        help="make the CPU 2^N times as fast, to see whether it matters")
    add("--sizes", type=numbers, metavar="8,1000",
        help="bytes of each all-reduce, in the collectives' scenarios")
    add("--algorithms", type=words, metavar="A,B",
        help="for those to use, as named in bench/collectives/over_*")
    add("--guests", type=int, default=1, metavar="N",
        help="let those run N rows at once")
    add("--trace", action="store_true",
        help="keep the output of Homa's tracepoints with the logs")
    add("--logs", type=Path, metavar="DIR",
        help="run nothing; report on cp_node's DIR/ROW/*.samples")
    add("--peer", type=Path, metavar="DIR",
        help="holds another implementation's homa.ko, to compare with")
    add("--publish", action="store_true",
        help="run nothing; copy the last results into Documentation/")
    args = parser.parse_args()
    for name in args.scenarios:
        if name not in SCENARIOS:
            parser.error(f"no scenario {name}; "
                         f"choose from {', '.join(SCENARIOS)}")
    if args.peer and not (args.peer / "homa.ko").is_file():
        parser.error(f"--peer: {args.peer} has no homa.ko")
    if args.seconds is not None and not args.seconds > 0:
        parser.error("--seconds must be above 0")
    if args.guests < 1:
        parser.error("--guests must be above 0")
    if any(size < 4 or size % 4 for size in args.sizes or ()):
        parser.error("--sizes must be multiples of 4, above 0")
    if args.logs and not args.logs.is_dir():
        parser.error(f"--logs: {args.logs} is not a folder")
    if args.logs and (OUT / "logs") in (args.logs / "x").resolve().parents:
        parser.error(f"--logs: the report would replace {args.logs}")
    for setting in args.sysctl:
        if "=" not in setting:
            parser.error(f"--sysctl takes NAME=VALUE, not '{setting}'")
    return args


def run(name: str, args: argparse.Namespace) -> None:
    out = OUT / name
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir(parents=True)
    bench = Bench(out, args.peer and args.peer.resolve(), args.rows,
                  args.seeds, args.seconds, args.sysctl, args.trace,
                  args.dilation, args.sizes, args.algorithms, args.guests)
    simulated = name == "simulation"
    if args.logs:
        report_logs(bench, args.logs)
    else:
        print(f"== {name} ({'simulated' if simulated else 'emulated fabric'})",
              flush=True)
        SCENARIOS[name](bench)
    (out / "result.md").write_text(bench.result.markdown())
    (out / "result.json").write_text(json.dumps({
        "format": FORMAT_VERSION,
        "scenario": name,
        "emulated": not args.logs and not simulated,
        "simulated": simulated,
        "tables": [asdict(table) for table in bench.result.tables],
        "targets": [asdict(target) for target in bench.result.targets],
    }, indent=1) + "\n")
    print(f"\n{bench.result.markdown()}\n"
          f"Results and logs: {out.relative_to(TOP)}/\n", flush=True)


def publish(name: str) -> None:
    """Replace what stands between <!-- bench NAME --> and <!-- end -->."""
    result = OUT / name / "result.md"
    if not result.exists():
        print(f"{name}: no results to publish")
        return
    block = re.compile(f"(?<=<!-- bench {name} -->\n).*?(?=<!-- end -->)",
                       re.DOTALL)
    for page in DOCS.glob("*.md"):
        text, found = block.subn(lambda _: result.read_text(),
                                 page.read_text(), count=1)
        if not found:
            continue
        page.write_text(text)
        for plot in result.parent.glob("*.svg"):
            if f"plots/{plot.name}" in text:
                shutil.copy(plot, DOCS / "plots")
        print(f"{name}: updated {page.relative_to(TOP)}")


def main() -> int:
    for path in sorted((TOP / "bench/scenarios").glob("*.py")):
        importlib.import_module(f"scenarios.{path.stem}")
    args = parse_arguments()
    status = 0
    names = args.scenarios or [name for name in SCENARIOS if name != "demo"]
    for name in ["logs"] if args.logs else names:
        try:
            if args.publish:
                publish(name)
            else:
                run(name, args)
        except BenchError as error:
            print(f"bench: {name}: {error}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
