"""Checks tfcompat on this machine's accelerator, and writes one report. It needs no network and no TensorFlow.

It runs the conformance suites, the budgets of tests/accelerator, and the race against hand-written JAX. Without an
accelerator, two CPU devices pose as GPUs, and the race is reported but not judged.
"""

import argparse
import concurrent.futures
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
MOST_OF_JAX = 1.05
SHARE_FOR_TESTS = 0.65  # of the time; the race needs the machine to itself
MOST_PROCESSES = 12  # each has a context on the GPU

DESCRIBE = """
import platform, tfcompat, jax
from tfcompat._src.runtime.devices import backend
found = backend.accelerators()
print(", ".join(device.device_kind for device in found) or "none")
print(f"Python {platform.python_version()}, JAX {jax.__version__}")
"""


class Part(NamedTuple):
    name: str
    passed: bool
    summary: str
    output: str


def run(arguments: list[str], deadline: float) -> tuple[bool, str]:
    """Whether Python succeeded on these arguments before the deadline, and what it printed."""
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([sys.executable, *arguments], cwd=ROOT, start_new_session=True, **streams) as process:
        try:
            output = process.communicate(timeout=max(deadline - time.monotonic(), 0))[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return False, f"{process.communicate()[0]}\nOut of time."
        except KeyboardInterrupt:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    return process.returncode == 0, output


def last_line(output: str) -> str:
    return output.strip().rpartition("\n")[2]


def run_tests(processes: int, deadline: float) -> list[Part]:
    files = sorted(ROOT.glob("conformance/test_*.py"), key=lambda file: -file.stat().st_size)
    names = [file.stem.removeprefix("test_") for file in files]
    count = min(2 * processes, len(names))  # short shares, so that no process is left to finish alone
    commands = [["-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/accelerator"]]
    commands += [["-m", "conformance", "--accelerator-only", *names[start::count]] for start in range(count)]
    with concurrent.futures.ThreadPoolExecutor(processes) as pool:
        (within_budget, budgets), *shares = pool.map(lambda command: run(command, deadline), commands)
    totals = [re.search(r"^(\d+) passed, (\d+) failed, (\d+) skipped$", output, re.MULTILINE) for _, output in shares]
    passed, failed, skipped = (sum(int(total[column]) for total in totals if total) for column in (1, 2, 3))
    summary = f"{passed} passed, {failed} failed, {skipped} skipped"
    summary += f"; {totals.count(None)} of {count} processes did not finish" if None in totals else ""
    outputs = "\n".join(output for ok, output in shares if not ok)
    return [
        Part("conformance", all(ok for ok, _ in shares), summary, outputs),
        Part("budgets", within_budget, last_line(budgets), "" if within_budget else budgets),
    ]


def run_race(is_judged: bool, deadline: float) -> Part:
    ok, output = run(["benchmarks/race.py", "--rounds", "1"], deadline)
    ratios = {name: float(ratio) for name, ratio in re.findall(r"^(\w+) .* ([\d.]+) of JAX", output, re.MULTILINE)}
    summary = ", ".join(f"{name} {ratio:.2f}" for name, ratio in ratios.items()) if ok else last_line(output)
    is_quick = bool(ratios) and (not is_judged or max(ratios.values()) <= MOST_OF_JAX)
    limit = f"at most {MOST_OF_JAX}" if is_judged else "not judged"
    return Part(f"step time over JAX's ({limit})", ok and is_quick, summary, output)


def report(heading: str, parts: list[Part]) -> str:
    rows = [f"| {part.name} | {'passed' if part.passed else 'FAILED'} | {part.summary} |" for part in parts]
    details = [f"\n## {part.name}\n\n```\n{part.output.strip()}\n```" for part in parts if part.output]
    return "\n".join(
        ["# gpu-check", "", heading, "", "| part | verdict | figures |", "|---|---|---|", *rows, *details, ""]
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--report", type=Path, default=Path("build/gpu-check.md"))
    parser.add_argument("--seconds", type=float, default=460, help="what has not finished by then has failed")
    parser.add_argument("--processes", type=int, default=min(os.cpu_count() or 1, MOST_PROCESSES))
    args = parser.parse_args()
    start = time.monotonic()
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    ok, described = run(["-c", DESCRIBE], start + args.seconds)
    if not ok:
        sys.exit(f"tfcompat does not start with {sys.executable}:\n{described}")
    devices, versions = described.strip().splitlines()[-2:]
    is_real = devices != "none" and not devices.startswith("cpu")
    if not is_real:
        os.environ["TFCOMPAT_POSING_GPUS"] = "2"
        devices = "**No accelerator**: two CPU devices posed as GPUs"
    parts = run_tests(args.processes, start + SHARE_FOR_TESTS * args.seconds)
    parts.append(run_race(is_real, start + args.seconds))
    text = report(f"{devices}. {versions}. {time.monotonic() - start:.0f} s in {args.processes} processes.", parts)
    args.report.parent.mkdir(parents=True, exist_ok=True)
    args.report.write_text(text, encoding="utf-8")
    print(f"{text.partition(chr(10) + '## ')[0]}\nThe whole report is in {args.report}.")
    return int(not all(part.passed for part in parts))


if __name__ == "__main__":
    sys.exit(main())
