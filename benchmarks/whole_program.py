"""Runs any script from start to end on TensorFlow and on tfcompat, and compares the times and the printed numbers.

python benchmarks/whole_program.py --tensorflow PYTHON [--rounds N] [--numbers REGEX] SCRIPT [ARGS...]

Each round runs it on TensorFlow, then under this Python's launcher with an empty cache, then with that cache warm.
A script that would resume from its own files needs a new folder for each run: `{tmp}` in ARGS becomes one.
"""

import argparse
import math
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|-?\b(?:nan|inf)\b", re.IGNORECASE)


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    printed: str


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(command: list[str], **variables: str) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        command = [word.replace("{tmp}", folder) for word in command]
        start, cpu = time.perf_counter(), cpu_of_children()
        done = subprocess.run(command, env=os.environ | variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        ran = Run(time.perf_counter() - start, cpu_of_children() - cpu, done.stdout.decode(errors="replace"))
    if done.returncode:
        sys.exit(f"{ran.printed[-3000:]}\n{' '.join(command)} ended with status {done.returncode}.")
    return ran


def numbers(printed: str, pattern: str) -> list[float]:
    return [float(each) for match in re.finditer(pattern, printed) for each in NUMBER.findall(match[0])]


def difference(theirs: float, ours: float) -> float:
    """Relative to the larger of the two. NaN agrees only with NaN."""
    if theirs == ours or (math.isnan(theirs) and math.isnan(ours)):
        return 0.0
    return abs(theirs - ours) / max(abs(theirs), abs(ours)) if math.isfinite(theirs - ours) else math.inf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tensorflow", metavar="PYTHON", required=True, help="an interpreter that has real TensorFlow")
    parser.add_argument("--tensorflow-path", metavar="PATH", help="PYTHONPATH for that interpreter alone")
    parser.add_argument("--tf", choices="12", help="the dialect, if the launcher is not to choose")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--numbers", metavar="REGEX", help="compare the numbers inside each match in the output")
    parser.add_argument("--rtol", type=float, default=1e-3, help="exit with 1 if they differ by more (default: 1e-3)")
    parser.add_argument("script")
    parser.add_argument("args", nargs=argparse.REMAINDER)
    args = parser.parse_args()
    program = [args.script, *args.args]
    launched = [sys.executable, "-m", "tfcompat", *(["--tf", args.tf] if args.tf else []), *program]
    their_variables = {} if args.tensorflow_path is None else {"PYTHONPATH": args.tensorflow_path}

    theirs, empty, warm = [], [], []
    for _ in range(args.rounds):
        theirs.append(run([args.tensorflow, *program], **their_variables))
        with tempfile.TemporaryDirectory() as cache:
            for runs in (empty, warm):
                runs.append(run(launched, XDG_CACHE_HOME=cache))

    print(f"{'TensorFlow':12}{statistics.median(each.seconds for each in theirs):8.2f} s")
    for label, runs in (("empty cache", empty), ("warm cache", warm)):
        clock = statistics.median(ours.seconds / other.seconds for ours, other in zip(runs, theirs))
        cpu = statistics.median(ours.cpu_seconds / other.cpu_seconds for ours, other in zip(runs, theirs))
        seconds = statistics.median(each.seconds for each in runs)
        print(f"{label:12}{seconds:8.2f} s  {clock:.2f} of TensorFlow's time, {cpu:.2f} of its processor time")

    if args.numbers:
        expected, *found = (numbers(each.printed, args.numbers) for each in (theirs[0], *empty, *warm))
        if not expected or any(len(each) != len(expected) for each in found):
            sys.exit(f"--numbers finds {len(expected)} on TensorFlow, and {[len(each) for each in found]} on tfcompat.")
        largest = max(difference(*pair) for each in found for pair in zip(expected, each))
        print(f"{len(expected)} numbers differ by at most {largest:.1e}")
        sys.exit(largest > args.rtol)


if __name__ == "__main__":
    main()
