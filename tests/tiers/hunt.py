"""Compares the NumPy and XLA tiers on many generated programs: python -m tests.tiers.hunt 5000 [--first 0]"""

import argparse
import sys
from unittest import mock

import tfcompat
from tests.tiers.comparing import differences
from tests.tiers.programs import generate
from tfcompat._src.process import xla_options


def simplifier_on():
    return mock.patch.object(xla_options, "_CPU_PASSES_OFF", ())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int)
    parser.add_argument("--first", type=int, default=0, help="the first program's seed")
    parser.add_argument("--simplifier", action="store_true", help="turn XLA's on, which must be found out")
    args = parser.parse_args()
    if args.simplifier:
        simplifier_on().start()
    failed = 0
    for seed in range(args.first, args.first + args.count):
        if found := differences(generate(seed)):
            failed += 1
            print(f"program {seed}: {found[0]}", flush=True)
    fallbacks = tfcompat.stats()["fallbacks"]
    print(f"{failed} of {args.count} programs differ; {fallbacks} fell back to NumPy")
    return bool(failed or fallbacks)


if __name__ == "__main__":
    sys.exit(main())
