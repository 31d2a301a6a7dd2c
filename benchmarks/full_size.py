"""Races whole jobs on tfcompat and, if given, on TensorFlow.

python benchmarks/full_size.py [--tensorflow PYTHON] [--rounds N] [NAME...]

A step's time is the median. "run" is the time from before the import to the end of the last step, with an empty
cache, and "memory" the peak resident size. The jobs need Keras 3.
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

import numpy as np
import sides

STEPS, COMPARED_STEPS = 60, 5
JOBS = Path(__file__).with_name("full_size_jobs.py")


def measure(side: str, name: str) -> dict:
    with tempfile.TemporaryDirectory() as cache:
        os.environ["XDG_CACHE_HOME"] = cache
        start = time.perf_counter()
        if side == "tfcompat":
            importlib.import_module("tfcompat").install()
        step = importlib.import_module(JOBS.stem).WORKLOADS[name]()
        values, ends = [], []
        for _ in range(STEPS):
            values.append(float(step()))
            ends.append(time.perf_counter())
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {"values": values, "step": np.median(np.diff(ends)), "run": ends[-1] - start, "memory": memory}


def main() -> None:
    definitions = ast.parse(JOBS.read_text()).body
    names = [each.name for each in definitions if isinstance(each, ast.FunctionDef) and each.decorator_list]
    args = sides.parser_of(__doc__, names).parse_args()
    pythons = sides.pythons_of(args)
    for name in args.names:
        runs = sides.run_rounds(name, pythons, args.rounds)
        first_values = [each["values"][:COMPARED_STEPS] for each in runs[0].values()]
        if not np.allclose(first_values[0], first_values[-1], rtol=2e-3):
            sys.exit(f"{name}: the results differ: {first_values}")
        others = (
            f"  {kind} {statistics.median(run['tfcompat'][kind] / run['TensorFlow'][kind] for run in runs):.2f}"
            for kind in (("run", "memory") if args.tensorflow else ())
        )
        sides.print_row(name, runs, *others)


if __name__ == "__main__":
    sides.serve(measure, main)
