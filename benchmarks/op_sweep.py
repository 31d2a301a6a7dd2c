"""Times single eager ops on tfcompat and on TensorFlow, on a small and a large input, and compares their results.

python benchmarks/op_sweep.py --tensorflow PYTHON [--above RATIO] [PATTERN...]

A pattern is a regular expression for names such as `strings/split`; `op_cases.py` has them all. An op is called until
it has had the chance to compile, and its time is the best of the last third of those calls. Ratios are tfcompat's time
over TensorFlow's. "CPU" compares the time of all threads, which a busy machine disturbs less.
"""

import argparse
import importlib
import inspect
import math
import re
import statistics
import sys
import time
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
import sides

LIMIT = 3
FEWEST_CALLS, MOST_CALLS = 4, 100
SECONDS = {"small": 0.01, "large": 0.12}


def digest(tf: Any, result: Any) -> list[tuple[str, float]]:
    """For each tensor, its dtype and shape, and a sum that depends on the order of its elements but not their signs."""
    found = []
    for part in tf.nest.flatten(result, expand_composites=True):
        array = np.asarray(b"" if part is None else part.numpy(), object if part is None else part.dtype.as_numpy_dtype)
        if array.dtype == object:
            total = float(zlib.crc32(b"\0".join(array.ravel().tolist())))
        else:
            sizes = np.abs(array.astype(complex) if array.dtype.kind == "c" else array.astype(float)).ravel()
            # Not a dot product: BLAS's threads would go on spinning while the op is timed.
            total = float(np.sum(np.nan_to_num(sizes, nan=-1, posinf=-2) * (np.arange(sizes.size) % 7 + 1)))
        found.append((f"{array.dtype}{list(array.shape)}", total))
    return found


def timed(call: Callable[[], object], seconds: float) -> dict:
    clock: list[float] = []
    cpu: list[float] = []
    # The longest call is left out of the count, since it may hold a compile.
    while len(cpu) < FEWEST_CALLS or (len(cpu) < MOST_CALLS and sum(cpu) - max(cpu) < seconds):
        start, start_cpu = time.perf_counter(), time.process_time()
        call()
        clock.append(time.perf_counter() - start)
        cpu.append(time.process_time() - start_cpu)
    last = max(len(cpu) // 3, 2)
    return {"clock": min(clock[-last:]), "cpu": statistics.mean(cpu[-last:])}


def measure(side: str, pattern: str) -> dict:
    if side == "tfcompat":
        importlib.import_module("tfcompat").install()
    cases, inputs = importlib.import_module("op_cases"), importlib.import_module("op_inputs")
    sizes = {"small": inputs.Inputs(16), "large": inputs.Inputs(1024)}

    def run(case: Callable[..., object], size: str) -> dict:
        arguments = [sizes[size][name] for name in inspect.signature(case).parameters]
        cases.tf.random.set_seed(0)
        return {"digest": digest(cases.tf, case(*arguments))} | timed(lambda: case(*arguments), SECONDS[size])

    report: dict[str, dict] = {}
    for family, members in cases.FAMILIES.items():
        for name, case in members.items():
            if re.search(pattern, f"{family}/{name}"):
                try:
                    report[f"{family}/{name}"] = {size: run(case, size) for size in sizes}
                except Exception as error:
                    report[f"{family}/{name}"] = {"error": f"{side}: {type(error).__name__}: {error!s:.300}"}
    return report


def complaint(ours: dict, theirs: dict) -> str | None:
    if error := ours.get("error") or theirs.get("error"):
        return error
    for size in SECONDS:
        a, b = ours[size]["digest"], theirs[size]["digest"]
        if len(a) != len(b) or not all(
            x[0] == y[0] and math.isclose(x[1], y[1], rel_tol=1e-3 if re.search("float|complex", x[0]) else 1e-12)
            for x, y in zip(a, b)
        ):
            return f"the {size} results differ: {a} and {b}"
    return None


def print_table(ours: dict, theirs: dict, above: float) -> bool:
    """Returns whether all the results agree."""
    print(f"{'':44}{'small µs':>10}{'ratio':>8}{'large ms':>10}{'ratio':>8}{'CPU':>8}")
    rows, agree = [], True
    for name, mine in ours.items():
        if problem := complaint(mine, theirs[name]):
            print(f"{name:44}{problem}")
            agree = False
        if "error" not in mine | theirs[name]:
            columns = ("small", "clock"), ("large", "clock"), ("large", "cpu")
            rows.append(row := [mine[size][kind] / theirs[name][size][kind] for size, kind in columns])
            if max(row[1:]) >= above:
                small, large = mine["small"]["clock"] * 1e6, mine["large"]["clock"] * 1e3
                print(f"{name:44}{small:10.0f}{row[0]:8.2f}{large:10.2f}{row[1]:8.2f}{row[2]:8.2f}")
    for title, ratios in zip(("small", "large", "large, CPU"), zip(*rows)):
        count, mean = sum(ratio > LIMIT for ratio in ratios), statistics.geometric_mean(ratios)
        print(f"{title}: {count} of {len(ratios)} above {LIMIT}, geometric mean {mean:.2f}, worst {max(ratios):.1f}")
    return agree


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("patterns", nargs="*", metavar="PATTERN")
    parser.add_argument("--tensorflow", metavar="PYTHON", required=True, help="an interpreter that has real TensorFlow")
    parser.add_argument("--above", type=float, default=0, metavar="RATIO", help="list only the ops that are this slow")
    args = parser.parse_args()
    (run,) = sides.run_rounds("|".join(args.patterns), {"tfcompat": sys.executable, "TensorFlow": args.tensorflow}, 1)
    sys.exit(not print_table(run["tfcompat"], run["TensorFlow"], args.above))


if __name__ == "__main__":
    sides.serve(measure, main)
