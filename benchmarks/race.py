"""Races one training step on tfcompat, on hand-written JAX and, if given, on TensorFlow.

python benchmarks/race.py [MODEL...] [--tensorflow PYTHON] [--rounds N] [--chart FILE.svg]

Each side runs in a process of its own, in turn. A ratio is tfcompat's median step over the other's, the median
of the rounds, and is printed only if both sides compute the same losses.
"""

import importlib
import math
import statistics
import sys
import time
from pathlib import Path

import sides
from models import SIZES

WARM_UP_STEPS = 6
SECONDS_TIMED = 2.0


def measure(side: str, name: str) -> dict:
    if side == "tfcompat":
        importlib.import_module("tfcompat").install()
    step = importlib.import_module("in_jax" if side == "JAX" else "in_tensorflow").training_step(name)
    losses = [float(step()) for _ in range(WARM_UP_STEPS)]
    times: list[float] = []
    while sum(times) < SECONDS_TIMED:
        start = time.perf_counter()
        float(step())
        times.append(time.perf_counter() - start)
    return {"losses": losses, "step": statistics.median(times)}


def race(name: str, pythons: dict[str, str], rounds: int) -> dict[str, float]:
    """Prints one row, and returns the ratio to each rival."""
    runs = sides.run_rounds(name, pythons, rounds)
    for side, report in runs[0].items():
        pairs = zip(runs[0]["tfcompat"]["losses"], report["losses"])
        if not all(math.isclose(ours, theirs, rel_tol=1e-3) for ours, theirs in pairs):
            sys.exit(f"{name}: tfcompat and {side} compute different losses")
    sides.print_row(name, runs)
    return sides.ratios(runs)


def draw(results: dict[str, dict[str, float]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 3), layout="constrained")
    axes = figure.subplots()
    rivals = sorted(next(iter(results.values())))
    for offset, side in enumerate(rivals):
        places = [row + 0.4 * (offset - (len(rivals) - 1) / 2) for row in range(len(results))]
        axes.bar_label(axes.barh(places, [each[side] for each in results.values()], 0.38, label=side), fmt=" %.2f")
    axes.axvline(1, color="grey", linewidth=1)
    axes.set(yticks=range(len(results)), yticklabels=list(results), xlabel="tfcompat's step time over the other's")
    axes.invert_yaxis()
    axes.margins(x=0.1)
    figure.legend(loc="outside right upper")
    figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def main() -> None:
    parser = sides.parser_of(__doc__, SIZES)
    parser.add_argument("--chart", type=Path, help="where to draw the ratios; needs Matplotlib")
    args = parser.parse_args()
    pythons = sides.pythons_of(args) | {"JAX": sys.executable}
    results = {name: race(name, pythons, args.rounds) for name in args.names}
    if args.chart:
        draw(results, args.chart)


if __name__ == "__main__":
    sides.serve(measure, main)
