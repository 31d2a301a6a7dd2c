"""Runs a seeded sample of TensorFlow's own tests, unmodified, on TensorFlow and then on tfcompat.

python tools/tensorflow_tests.py --tensorflow PYTHON [--files N] [--one-in K] [--seed S] FOLDER_OR_FILE...

Only tests that pass on TensorFlow count. One that tfcompat skips, or does not reach in time, has failed.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

Faults = dict[str, str]  # by test; empty for one that passed


def fault_of(case: ElementTree.Element) -> str:
    for each in case:
        if each.tag in ("failure", "error"):
            return (each.get("message") or each.tag).partition("\n")[0] or each.tag
    return "" if case.get("result") == "completed" else "skipped"


def run(command: list[str], seconds: int, **variables: str) -> Faults | str:
    """What absltest reports of a file's tests or, if there is no report, why."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.xml")
        env = os.environ | variables | {"XML_OUTPUT_FILE": str(report), "TEST_TMPDIR": folder}
        try:
            done = subprocess.run(command, cwd=folder, env=env, timeout=seconds, capture_output=True)
        except subprocess.TimeoutExpired:
            return f"over {seconds} s"
        if not report.exists() or not report.stat().st_size:
            return done.stderr.decode(errors="replace").strip().rpartition("\n")[2] or f"status {done.returncode}"
        cases = ElementTree.parse(report).iter("testcase")
        return {
            f"{case.get('classname').split('.')[-1]}.{case.get('name').split()[0]}": fault_of(case) for case in cases
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tensorflow", metavar="PYTHON", required=True, help="an interpreter that has TensorFlow 2.21")
    parser.add_argument("--files", type=int, help="how many test files to draw (default: all)")
    parser.add_argument("--one-in", type=int, default=1, metavar="K", help="take every K-th test of a file")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seconds", type=int, default=300, help="the limit for one file on one side")
    parser.add_argument("--failures", action="store_true", help="say why each test failed")
    parser.add_argument("paths", nargs="+", type=Path)
    args = parser.parse_args()
    files = sorted(file for path in args.paths for file in (path.rglob("*_test.py") if path.is_dir() else [path]))
    random.Random(args.seed).shuffle(files)

    counts, unstarted = [], 0
    for file in files[: args.files]:
        shard = {"TEST_TOTAL_SHARDS": str(args.one_in), "TEST_SHARD_INDEX": "0"}
        theirs = run([args.tensorflow, str(file.resolve())], args.seconds, PYTHONPATH="", **shard)
        wanted = [] if isinstance(theirs, str) else [name for name, fault in theirs.items() if not fault]
        if not wanted:
            why = theirs[:200] if isinstance(theirs, str) else "none of the sample passes"
            print(f"{'':11} {file.name}: left out; on TensorFlow, {why}", flush=True)
            continue
        ours = run([sys.executable, "-m", "tfcompat", "--tf", "2", str(file.resolve()), *wanted], args.seconds)
        if isinstance(ours, str):
            unstarted += 1
            print(f"{0:5}/{len(wanted):<5} {file.name}: {ours[:200]}", flush=True)
            continue
        failed = {name: fault for name in wanted if (fault := ours.get(name, "not found"))}
        counts.append((len(wanted) - len(failed), len(wanted)))
        print(f"{counts[-1][0]:5}/{len(wanted):<5} {file.name}", flush=True)
        for name in failed if args.failures else ():
            print(f"{'':13}{name}: {failed[name][:200]}")

    print(f"{unstarted} of {unstarted + len(counts)} files did not start or did not end on tfcompat.")
    if counts:
        passed, total = map(sum, zip(*counts))
        mean = statistics.mean(good / tried for good, tried in counts)
        print(f"In the others, {passed} of {total} tests pass; the mean of the files' rates is {mean:.1%}.")


if __name__ == "__main__":
    main()
