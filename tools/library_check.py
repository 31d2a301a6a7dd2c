"""Runs a small seeded job on each library, on TensorFlow and on tfcompat, and compares the numbers.

python tools/library_check.py --tensorflow PYTHON --tensorflow-2-15 PYTHON [JOB...]

Each interpreter needs the libraries, in the versions that docs/compatibility.md names. Nothing is downloaded.
"""

import argparse
import json
import os
import subprocess
import sys

import library_jobs
import numpy as np


def run(python: str, job: str, is_ours: bool) -> np.ndarray | str:
    """The job's numbers, or the last line of its error."""
    keras = 3 if job in library_jobs.ON_KERAS_3 else 2
    launcher = ["-m", "tfcompat", "--tf", "2", "--keras", str(keras)] if is_ours else []
    needs_tf_keras = keras == 2 and job not in library_jobs.ON_2_15
    env = os.environ | ({} if is_ours else {"TF_USE_LEGACY_KERAS": str(int(needs_tf_keras))})
    done = subprocess.run([python, *launcher, library_jobs.__file__, job], env=env, capture_output=True, text=True)
    if done.returncode:
        return done.stderr.strip().rpartition("\n")[2]
    return np.array(json.loads(done.stdout.splitlines()[-1]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tensorflow", metavar="PYTHON", required=True, help="an interpreter that has TensorFlow 2.21")
    parser.add_argument("--tensorflow-2-15", metavar="PYTHON", required=True, help="one that has 2.15")
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"any of: {' '.join(library_jobs.JOBS)}")
    args = parser.parse_args()
    agreed = []
    for job in args.jobs or library_jobs.JOBS:
        python = args.tensorflow_2_15 if job in library_jobs.ON_2_15 else args.tensorflow
        theirs, ours = run(python, job, False), run(sys.executable, job, True)
        is_same = False
        if isinstance(theirs, str) or isinstance(ours, str):
            verdict = f"TensorFlow fails: {theirs}" if isinstance(theirs, str) else f"tfcompat fails: {ours}"
        elif theirs.shape != ours.shape:
            verdict = f"{theirs.size} numbers on TensorFlow, and {ours.size} on tfcompat"
        else:
            is_same = np.allclose(ours, theirs, rtol=1e-3, atol=1e-5)
            verdict = f"{ours.size} numbers differ by at most {np.abs(ours - theirs).max():.0e}"
        agreed.append(is_same)
        print(f"{job:20}{'agrees' if is_same else 'DIFFERS':9}{verdict}", flush=True)
    sys.exit(not all(agreed))


if __name__ == "__main__":
    main()
