"""A program that is traced for a range of sizes, and run on padded arrays, gives what one for the exact sizes does."""

import contextlib
import os
from unittest import mock

import numpy as np
import pytest

import tfcompat as tf
from tests.tiers.building import Builder, awkward, is_inexact
from tests.tiers.programs import NO_GRADIENT, apply
from tests.tiers.recipes import RECIPES
from tfcompat._src.graph import raw
from tfcompat._src.runtime import tiers
from tfcompat._src.runtime.compile import open_ops
from tfcompat._src.runtime.execute import buckets

v1 = tf.compat.v1
NAMES = sorted(name for name in RECIPES if open_ops.takes_open_sizes(getattr(raw, name)))
ROUNDS = int(os.environ.get("TFCOMPAT_OPEN_SIZE_ROUNDS", "1"))  # more, for a hunt


@contextlib.contextmanager
def padding_with_rubbish(sizes, rng):
    """Leaves open every number that equals one of `sizes`, from the first run on."""
    start = buckets.Changes.__init__

    def having_seen_others(changes, numbers):
        start(changes, [n + 1 + sizes.index(n) if n in sizes else n for n in numbers])

    def padded(x, shape):
        buffer = np.array(awkward(rng, shape, tf.as_dtype(x.dtype)))
        buffer[tuple(map(slice, x.shape))] = x
        return buffer

    with (
        tiers.xla_always(False),
        mock.patch.multiple(tiers, STEADY_SIGNATURES=0, bucket_is_worth_compiling=lambda *_: True),
        mock.patch.multiple(tiers, bucket_for=lambda n: n + 3 + n % 2, least_in_bucket=lambda n, _: max(n - 1, 2)),
        mock.patch.object(tiers, "is_too_small_to_pad", lambda *_: False),
        mock.patch.object(buckets.Changes, "__init__", having_seen_others),
        mock.patch.object(buckets, "padded", padded),
    ):
        yield


def tamed(value):
    """Where a sum overflows depends on its order."""
    if not tf.as_dtype(value.dtype).is_floating or value.dtype == np.float16:
        return value
    return np.where(np.isfinite(value), value.clip(-1e6, 1e6), value).astype(value.dtype)


def reopened(name, seed):
    """One op and its gradient, in a graph that does not know one or two of its sizes."""
    b = Builder(seed)
    b.is_large, b.shape = False, [b.upto(6, 2) for _ in range(b.upto(3))]
    with tf.Graph().as_default() as known:
        outputs = apply(b, name)
    choices = sorted({n for value in b.feeds.values() for n in value.shape if n > 1})
    sizes = b.rng.permutation(choices)[: b.upto(2)].tolist()
    with tf.Graph().as_default() as graph:
        feeds = {x.name: v1.placeholder(x.dtype, [None if n in sizes else n for n in x.shape]) for x in b.feeds}
        wanted = [each.name for each in outputs + b.initializers]
        imported = tf.import_graph_def(known.as_graph_def(), feeds, wanted) if wanted else []
        outputs, initializers = imported[: len(outputs)], imported[len(outputs) :]
        xs, ys = [x for x in feeds.values() if is_inexact(x.dtype)], [y for y in outputs[:1] if is_inexact(y.dtype)]
        try:
            outputs += [tf.convert_to_tensor(g) for g in tf.gradients(ys, xs, ys) if g is not None] if xs and ys else []
        except (LookupError, NotImplementedError, TypeError, ValueError) as error:
            assert NO_GRADIENT.search(str(error))
    return graph, initializers, outputs, {feeds[x.name]: tamed(value) for x, value in b.feeds.items()}, sizes, b.rng


def run(graph, initializers, outputs, feeds, tier):
    with v1.Session(graph=graph) as session:
        session.run(initializers, feeds)
        try:
            with tier:
                return session.run(outputs, feeds)
        except tf.errors.OpError as error:
            return type(error), error.message.splitlines()[0].partition(" [Op:")[0]


def padded_ops(name, seed):
    """Checks one program, and gives the ops that a padded program ran on open sizes."""
    *program, sizes, rng = reopened(name, seed)
    seen, succeeded = [], []
    traced, cropped = open_ops.run, buckets.cropped
    with (
        mock.patch.object(open_ops, "run", lambda calls, *rest: seen.append(calls.op.name) or traced(calls, *rest)),
        mock.patch.object(buckets, "cropped", lambda *given: succeeded.append(True) or cropped(*given)),
    ):
        actual = run(*program, padding_with_rubbish(sizes, rng))
    if not seen:
        return set()
    expected = run(*program, tiers.xla_always())
    if isinstance(expected, tuple) or isinstance(actual, tuple):
        assert actual == expected
        return set()
    for want, got in zip(expected, actual, strict=True):
        assert (got.shape, got.dtype) == (want.shape, want.dtype)
        if is_inexact(tf.as_dtype(want.dtype)):
            wide = want.astype(np.complex128 if want.dtype.kind == "c" else np.float64)
            tolerance = 1e-5 if want.dtype.itemsize > 2 else 5e-2
            scale = np.abs(wide[np.isfinite(wide)]).max(initial=0)
            np.testing.assert_allclose(got.astype(wide.dtype), wide, tolerance, tolerance * scale, err_msg=f"{seed=}")
        else:
            np.testing.assert_array_equal(got, want, err_msg=f"{seed=}")
    return set(seen) if succeeded else set()


@pytest.mark.parametrize("name", NAMES)
def test_padding_changes_nothing(name):
    for number in range(ROUNDS):
        padded_ops(name, 1000 * NAMES.index(name) + number)


def test_the_cases_do_run_padded():
    ran = set().union(*(padded_ops(name, seed) for name in ("Mean", "MatMul", "ConcatV2") for seed in range(3)))
    assert ran >= {"Mean", "MatMul", "ConcatV2", "Shape", "BroadcastTo"}
