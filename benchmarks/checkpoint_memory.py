"""Measures the memory and time that saving and restoring variables takes, in each checkpoint format (Linux).

    python benchmarks/checkpoint_memory.py [--gigabytes 2] [--variables 16] [--session]

It fails if the peak beyond the variables themselves is over 1.5 times their size.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LIMIT = 1.5


def resident_bytes(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def measure(format: str, gigabytes: float, count: int, in_session: bool) -> bool:
    import tfcompat as tf

    tf.set_checkpoint_format(format)
    length = int(gigabytes * 2**30) // 4 // count
    session = None
    if in_session:
        tf.compat.v1.disable_v2_behavior()
        session = tf.compat.v1.Session()

    def run(tensor: object) -> object:
        return session.run(tensor) if session else tensor

    variables = [tf.compat.v1.Variable(tf.ones(length), name=f"v{index}") for index in range(count)]
    for variable in variables:
        run(variable.initializer)
        # As after a training step. Reading a sum waits for it.
        float(run(tf.reduce_sum(variable.assign_add(variable + 1))))
    saver, size, peaks = tf.compat.v1.train.Saver(variables), 4 * length * count, []
    with tempfile.TemporaryDirectory() as folder:
        baseline = resident_bytes("VmRSS")
        for step in (saver.save, saver.restore):
            Path("/proc/self/clear_refs").write_text("5")  # resets the recorded peak
            started = time.perf_counter()
            step(session, os.path.join(folder, "model"))
            seconds = time.perf_counter() - started
            peaks.append((resident_bytes("VmHWM") - baseline) / size)
            print(f"{format:10} {step.__name__:7} {seconds:6.2f} s   {peaks[-1]:.2f} times the variables' size")
    return max(peaks) <= LIMIT and float(run(variables[-1][2])) == 3


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--gigabytes", type=float, default=2)
    parser.add_argument("--variables", type=int, default=16)
    parser.add_argument("--session", action="store_true", help="use a Session, not eager execution")
    parser.add_argument("--format", choices=["orbax", "tensorflow"], help="default: each, in a process of its own")
    arguments = parser.parse_args()
    if arguments.format:
        return int(not measure(arguments.format, arguments.gigabytes, arguments.variables, arguments.session))
    return max(subprocess.call([sys.executable, *sys.argv, "--format", each]) for each in ("orbax", "tensorflow"))


if __name__ == "__main__":
    sys.exit(main())
