"""Runs the conformance suites on tfcompat or on real TensorFlow, and counts the results by suite and device."""

import argparse
import collections
import contextlib
import importlib
import importlib.util
import os
import re
import sys
import time
import traceback
import unittest
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from conformance import backend

HERE = Path(__file__).parent
VERDICTS = ("passed", "failed", "skipped")
_NOT_IN_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


class Outcome(NamedTuple):
    test: str
    verdict: str
    detail: str
    seconds: float


def find_suites():
    """The module of each suite, by the suite's name: its path without `test_`, `_test` and `.py`."""
    suites = {}
    for file in sorted({*HERE.rglob("test_*.py"), *HERE.rglob("*_test.py")}):
        *folders, stem = file.relative_to(HERE).with_suffix("").parts
        name = "/".join([*folders, stem.removeprefix("test_").removesuffix("_test")])
        suites[name] = ".".join([HERE.name, *folders, stem])
    return suites


class _Recorder(unittest.TestResult):
    """Keeps one outcome for each test, and for each class or module whose set-up failed or was skipped."""

    def __init__(self):
        super().__init__()
        self.buffer = True
        self._seconds = {}

    def startTest(self, test):
        super().startTest(test)
        self._seconds[test.id()] = time.perf_counter()

    def stopTest(self, test):
        self._seconds[test.id()] = time.perf_counter() - self._seconds.get(test.id(), time.perf_counter())
        self._mirrorOutput = False  # a failure's output is in its report
        super().stopTest(test)

    def outcomes(self):
        found = dict.fromkeys(self._seconds, ("passed", ""))
        surprises = [(test, "It passed, but was expected to fail.") for test in self.unexpectedSuccesses]
        for verdict, entries in (("skipped", self.skipped), ("failed", self.errors + self.failures + surprises)):
            for test, detail in entries:
                parent = getattr(test, "test_case", None)  # of a subtest; a suite may also have a method of that name
                found[(parent if isinstance(parent, unittest.TestCase) else test).id()] = verdict, detail
        return [Outcome(test, *result, self._seconds.get(test, 0.0)) for test, result in found.items()]


def run_suite(module_name, scope):
    try:
        module = importlib.import_module(module_name)
    except unittest.SkipTest as reason:
        return [Outcome(module_name, "skipped", str(reason), 0.0)]
    except Exception:
        return [Outcome(module_name, "failed", traceback.format_exc(), 0.0)]
    recorder = _Recorder()
    with scope:
        unittest.defaultTestLoader.loadTestsFromModule(module).run(recorder)
    # Real TensorFlow's `test_session` is a helper that the loader takes for a test.
    outcomes = [outcome for outcome in recorder.outcomes() if not outcome.test.endswith(".test_session")]
    return outcomes or [Outcome(module_name, "failed", "The suite holds no unittest test cases.", 0.0)]


def write_junit(path, results):
    root = ElementTree.Element("testsuites")
    for (suite, device), outcomes in results.items():
        counts = collections.Counter(outcome.verdict for outcome in outcomes)
        totals = {"tests": len(outcomes), "failures": counts["failed"], "skipped": counts["skipped"], "errors": 0}
        element = ElementTree.SubElement(root, "testsuite", {key: str(n) for key, n in totals.items()})
        element.set("name", f"{suite} on {device}")
        for outcome in outcomes:
            name, detail = (_NOT_IN_XML.sub("?", text) for text in (outcome.test, outcome.detail))
            case = ElementTree.SubElement(element, "testcase", classname=suite, name=name)
            case.set("time", f"{outcome.seconds:.3f}")
            if outcome.verdict != "passed":
                tag = "failure" if outcome.verdict == "failed" else "skipped"
                ElementTree.SubElement(case, tag, message=detail.strip().rpartition("\n")[2]).text = detail
    path.parent.mkdir(parents=True, exist_ok=True)
    ElementTree.ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def device_scopes(tf):
    """How to run on each kind of device: by default on the accelerator if there is one, and then on the CPU."""
    accelerators = [kind for kind in ("GPU", "TPU") if tf.config.list_physical_devices(kind)]
    if not accelerators:
        return {"CPU": contextlib.nullcontext}
    return {accelerators[0]: contextlib.nullcontext, "CPU": lambda: tf.device("/CPU:0")}


def parse_arguments(suites):
    parser = argparse.ArgumentParser(prog="python -m conformance", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"default: all of {', '.join(suites)}")
    parser.add_argument("--backend", choices=backend.BACKENDS, default=backend.name())
    parser.add_argument("--accelerator-only", action="store_true", help="do not run them again on the CPU")
    parser.add_argument("--junit", "--junit-xml", type=Path, metavar="FILE", help="also write JUnit XML here")
    args = parser.parse_args()
    if unknown := [name for name in args.suites if name not in suites]:
        parser.error(f"no suite named {unknown[0]!r}; the suites are {', '.join(suites)}")
    if importlib.util.find_spec(args.backend) is None:
        parser.error(f"{args.backend} is not installed for {sys.executable}")
    return args


def main():
    suites = find_suites()
    args = parse_arguments(suites)
    os.environ[backend.VARIABLE] = args.backend
    backend.activate()
    tf = importlib.import_module("tensorflow")
    if hasattr(tf.config.experimental, "enable_tensor_float_32_execution"):  # 1.15 has no such thing
        tf.config.experimental.enable_tensor_float_32_execution(False)  # the suites expect float32's precision
    importlib.import_module("absl.flags").FLAGS.mark_as_parsed()
    print(f"{args.backend} {'as TensorFlow ' if args.backend == 'tfcompat' else ''}{tf.__version__}")
    print(f"{'suite':32}{'device':8}" + "".join(f"{verdict:>9}" for verdict in VERDICTS))
    results = {}
    for device, scope in list(device_scopes(tf).items())[: 1 if args.accelerator_only else None]:
        for suite in args.suites or suites:
            outcomes = results[suite, device] = run_suite(suites[suite], scope())
            counts = collections.Counter(outcome.verdict for outcome in outcomes)
            print(f"{suite:32}{device:8}" + "".join(f"{counts[verdict]:9}" for verdict in VERDICTS), flush=True)
    everything = [(device, outcome) for (_, device), outcomes in results.items() for outcome in outcomes]
    for device, outcome in everything:
        if outcome.verdict != "passed":
            print(f"\n{outcome.verdict.upper()} on {device}: {outcome.test}\n{outcome.detail.rstrip()}")
    if args.junit:
        write_junit(args.junit, results)
    counts = collections.Counter(outcome.verdict for _, outcome in everything)
    print("\n" + ", ".join(f"{counts[verdict]} {verdict}" for verdict in VERDICTS))
    return int(counts["failed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
