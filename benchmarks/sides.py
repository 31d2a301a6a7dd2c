"""Runs each side of a race in a process of its own, in turn, and compares their times."""

import argparse
import json
import statistics
import subprocess
import sys
from collections.abc import Callable, Collection

Round = dict[str, dict]  # what each side reported


def serve(measure: Callable[..., dict], main: Callable[[], None]) -> None:
    """A script's entry: `measure(side, name, *options)` in a child, and `main` otherwise."""
    if sys.argv[1:2] == ["--child"]:
        print(json.dumps(measure(*sys.argv[2:])))
    else:
        main()


def parser_of(description: str | None, names: Collection[str]) -> argparse.ArgumentParser:
    """The options of a race among these jobs, to which a script may add."""

    def job(name: str) -> str:
        if name not in names:
            raise argparse.ArgumentTypeError(f"no such job: {name}")
        return name

    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", type=job, default=list(names), metavar="NAME", help=", ".join(names))
    parser.add_argument("--tensorflow", metavar="PYTHON", help="an interpreter that has real TensorFlow")
    parser.add_argument("--rounds", type=int, default=3)
    return parser


def pythons_of(args: argparse.Namespace) -> dict[str, str]:
    """Each side's interpreter."""
    return {"tfcompat": sys.executable} | ({"TensorFlow": args.tensorflow} if args.tensorflow else {})


def _report(python: str, side: str, name: str, *options: str) -> dict:
    done = subprocess.run([python, sys.argv[0], "--child", side, name, *options], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{name} failed on {side}:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


def run_rounds(name: str, pythons: dict[str, str], rounds: int, *options: str) -> list[Round]:
    return [{side: _report(python, side, name, *options) for side, python in pythons.items()} for _ in range(rounds)]


def ratios(runs: list[Round]) -> dict[str, float]:
    """tfcompat's step over each other side's: the median of the rounds."""
    rivals = sorted(runs[0].keys() - {"tfcompat"})
    return {side: statistics.median(run["tfcompat"]["step"] / run[side]["step"] for run in runs) for side in rivals}


def print_row(name: str, runs: list[Round], *notes: str) -> None:
    ours = statistics.median(run["tfcompat"]["step"] for run in runs)
    compared = (f"{ratio:6.2f} of {side}" for side, ratio in ratios(runs).items())
    print(f"{name:20}{ours * 1e3:8.2f} ms", *compared, *notes, flush=True)
