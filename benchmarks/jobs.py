"""Races whole jobs on tfcompat and, if given, on TensorFlow.

python benchmarks/jobs.py [--tensorflow PYTHON] [--rounds N] [--steps N] [SET or JOB...]

The sets are small, full and changing, and the default is all three. The jobs need Keras 3.

A step's time is the median. "run" is the time from before the import to the end of the last step, with an empty
cache, and "memory" the peak resident size. Each is given over TensorFlow's, as the median of the rounds.

The sides must agree on the first five steps of every round. Training magnifies rounding, so later steps are not judged:
"apart" is the largest relative difference in any step.
"""

import ast
import importlib
import os
import resource
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import sides


class JobSet(NamedTuple):
    module: str
    steps: int


SETS = {
    "small": JobSet("small_jobs", 300),
    "full": JobSet("full_size_jobs", 60),
    "changing": JobSet("changing_jobs", 600),  # compiles pay only in a longer run
}
COMPARED_STEPS, TOLERANCE = 5, 2e-3
MEASURES = ("step", "run", "memory")


def jobs_in(module: str) -> list[str]:
    """Read from the source, since importing it would need a TensorFlow."""
    definitions = ast.parse(Path(__file__).with_name(f"{module}.py").read_text()).body
    return [each.name for each in definitions if isinstance(each, ast.FunctionDef) and each.decorator_list]


def measure(side: str, name: str, module: str, steps: str) -> dict:
    with tempfile.TemporaryDirectory() as cache:
        os.environ["XDG_CACHE_HOME"] = cache
        start = time.perf_counter()
        if side == "tfcompat":
            importlib.import_module("tfcompat").install()
        step = getattr(importlib.import_module(module), name)()
        values, ends = [], []
        for _ in range(int(steps)):
            values.append(float(step()))
            ends.append(time.perf_counter())
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {"values": values, "step": np.median(np.diff(ends)), "run": ends[-1] - start, "memory": memory}


def print_comparison(name: str, runs: list[sides.Round]) -> tuple[dict[str, float], bool]:
    """Prints a job's row. Returns its ratios, and whether the sides agree."""
    ratios = {
        kind: statistics.median(run["tfcompat"][kind] / run["TensorFlow"][kind] for run in runs) for kind in MEASURES
    }
    ours, theirs = (np.array([run[side]["values"] for run in runs]) for side in ("tfcompat", "TensorFlow"))
    apart = np.abs(ours - theirs) / np.maximum(np.abs(theirs), np.finfo(np.float32).tiny)
    agree = bool(np.all(apart[:, :COMPARED_STEPS] <= TOLERANCE))
    sides.print_row(name, runs, f"  run {ratios['run']:.2f}  memory {ratios['memory']:.2f}  apart {apart.max():.0e}")
    if not agree:
        print(f"the results differ:\n{ours[:, :COMPARED_STEPS]}\n{theirs[:, :COMPARED_STEPS]}", flush=True)
    return ratios, agree


def main() -> None:
    members = {title: jobs_in(each.module) for title, each in SETS.items()}
    parser = sides.parser_of(__doc__, [*SETS, *(name for names in members.values() for name in names)])
    defaults = ", ".join(f"{each.steps} for {title}" for title, each in SETS.items())
    parser.add_argument("--steps", type=int, help=f"the default is {defaults}")
    args = parser.parse_args()
    if args.rounds < 1 or (args.steps is not None and args.steps < 2):
        parser.error("a race needs at least one round of two steps")
    differing = []
    for title, (module, steps) in SETS.items():
        rows = []
        for name in (name for name in members[title] if {title, name} & set(args.names)):
            runs = sides.run_rounds(name, sides.pythons_of(args), args.rounds, module, str(args.steps or steps))
            if not args.tensorflow:
                sides.print_row(name, runs)
                continue
            ratios, agree = print_comparison(name, runs)
            rows.append(ratios)
            if not agree:
                differing.append(name)
        if len(rows) > 1:
            means = (f"  {kind} {statistics.geometric_mean(row[kind] for row in rows):.2f}" for kind in MEASURES)
            print(f"{title}: geometric mean of {len(rows)} jobs", *means, flush=True)
    if differing:
        sys.exit(f"The results differ in {', '.join(differing)}.")


if __name__ == "__main__":
    sides.serve(measure, main)
