"""Lets the host go on while an accelerator's program, checks included, has not finished."""

import functools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from tfcompat._src.runtime.compile.trace import REPORT_WORDS, Check, Status, Trace
from tfcompat._src.runtime.devices import transfers, unread_checks
from tfcompat._src.runtime.execute.executable import Results
from tfcompat._src.runtime.execute.interface import Interface
from tfcompat._src.types.arrays import Array

NO_FAILURE = np.zeros(REPORT_WORDS, np.int32)
_PROMPT_CALLS = 2  # most mistakes show at once, and are best raised where they are made


def gate_on(device: jax.Device) -> jax.Array:
    """A report whose first word is zero only if none of this thread's unread checks has failed."""
    reports = [report.words for report in unread_checks.of_thread()] or [NO_FAILURE]
    return functools.reduce(jnp.maximum, [transfers.kept_on(words, device) for words in reports])


def stop_writes_at(gate: Array, trace: Trace) -> None:
    trace.status = Status(gate[0] == 0, jnp.zeros_like(gate))


def without_report(results: Results, checks: Sequence[Check], interface: Interface) -> Results:
    """The results of a program that was just launched. Its report is put aside, to be read later."""
    changed, outputs, report = results
    unread_checks.launches += 1
    if isinstance(report, jax.Array):
        unread_checks.add(report, lambda words: checks[words[0] - 1].failure(words[1:]))
        interface.checked_calls += 1
        if interface.checked_calls <= _PROMPT_CALLS:
            unread_checks.read_all()
    return changed, outputs, None
