"""Each primitive's rule keeps the padding, which here is NaN or a large number, out of the result."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jax import lax

from tfcompat._src.runtime.compile import masking, open_dims
from tfcompat._src.types.arrays import NotCompilable

LEAST, MOST = (4, 3), (9, 6)


def convolved(x, filters, **options):
    return lax.conv_general_dilated(x, filters, (1,), [(2, 1)], dimension_numbers=("NWC", "WIO", "NWC"), **options)


# Of an array `x` of [n, m, 4] and a vector `i` of m indices, some of which are out of range.
CASES = {
    "reductions": lambda x, i: (
        x.sum(),
        x.mean(1),
        (x - 9).max(0),
        (x + 9).min((0, 1)),
        x.prod(0),
        i.max(),
        (-i).min(),
    ),
    "truths": lambda x, i: ((x < 9).all(0), (x > 9).any(1), (x > 0).max(0), (x < 9).min(1), jnp.bitwise_and.reduce(i)),
    "positions": lambda x, i: ((x - 9).argmax(0), x.argmin(1), jnp.arange(x.shape[0]), jnp.tril(x[..., 0])),
    "running": lambda x, i: (x.cumsum(0), lax.cumprod(x, 1, reverse=True), lax.cummax(x - 9, 0, reverse=True)),
    "products": lambda x, i: (
        jnp.einsum("nmk,nml->kl", x, x),
        jnp.einsum("nmk,lmk->mnl", x, x),
        x.T.mT @ x.T,
        (y := x + 1).T.mT @ y.T,
        y.prod(1),
    ),
    "merging": lambda x, i: (x.ravel(), x.reshape(-1, 4), x.reshape(x.shape[0], -1, 2), x.transpose(2, 0, 1).ravel()),
    "splitting": lambda x, i: (x.ravel().reshape(4, *x.shape[:2]), x.reshape(x.shape[1], 1, 2, x.shape[0], 2)),
    "slices": lambda x, i: (x[1:, :-1], x[-1], x[:, -2:], x[::2], x[1:-1], x[::-1, ::-1], x[:3, 1]),
    "boxes": lambda x, i: (
        lax.slice_in_dim(x, x.shape[0] - 3, x.shape[0], 2),
        lax.dynamic_slice_in_dim(x, i[0], 2),
        lax.dynamic_slice_in_dim(x, i[1], x.shape[0] - 2),
        lax.dynamic_update_slice_in_dim(x, x[:2] + 1, i[2], 0),
    ),
    "joining": lambda x, i: (
        jnp.concatenate([x[:1], x, x[:2], x + 1]),
        jnp.concatenate([x, x], 2),
        jnp.concatenate([x, x[:1], x[-1:]]),
        jnp.split(jnp.concatenate([x, x + 1], 1), 2, 1),
        jnp.tile(x, (2, 3, 1)),
        jnp.stack([x, -x], 1),
    ),
    "pads": lambda x, i: (
        jnp.pad(x, ((1, 2), (0, 1), (0, 0)), constant_values=3),
        jnp.pad(x, ((x.shape[1], 1), (0, x.shape[0]), (0, 0))),
        lax.pad(x, np.float32(2), ((-1, 2, 1), (1, -1, 2), (0, 0, 0))),
        lax.pad(x[:2], np.float32(2), ((x.shape[0] - 2, 0, 0), (0, 0, 0), (0, 0, 0))),
    ),
    "gathers": lambda x, i: (
        [x.at[i].get(mode=mode, fill_value=5.0) for mode in ("clip", "fill")]
        + [jnp.take_along_axis(x[0], i[:, None] % 4, 1), x[:, i % x.shape[1]]]
    ),
    "scatters": lambda x, i: (
        [x.at[i].add(x[0, :, None], mode=mode) for mode in ("clip", "drop")]
        + [x.at[i].max(7.0), jnp.zeros(20).at[i].add(1.0), x.at[jnp.arange(x.shape[0] - 1)].set(x[1:])]
    ),
    "sorting": lambda x, i: (jnp.sort(x, 0), jnp.argsort(i, stable=True)),
    "windows": lambda x, i: (
        convolved(x, jnp.ones((2, 4, 3), np.float32)),
        convolved(x, jnp.ones((2, 2, 2), np.float32), feature_group_count=2, lhs_dilation=(2,)),
        jax.grad(lambda w: convolved(x, w).sum() ** 2)(jnp.ones((2, 4, 3), np.float32)),
        lax.reduce_window(x - 9, -np.inf, lax.max, (3, 1, 1), (1, 1, 1), "SAME"),
    ),
    "control": lambda x, i: (
        lax.cond(i[0] > 2, lambda: x.sum(0), lambda: x[-1]),
        lax.while_loop(lambda y: y.sum() < 500, lambda y: y + 1, x),
        lax.scan(lambda total, row: (total + row.sum(), row * total), np.float32(1), x, reverse=True),
        lax.scan(lambda total, row: (total + row, total.sum()), x[..., 0], jnp.moveaxis(x, 2, 0)),
    ),
}


def padded_function(function):
    n, m = open_dims.symbols(LEAST, MOST)
    examples = jax.ShapeDtypeStruct((n, m, 4), np.float32), jax.ShapeDtypeStruct((m,), np.int32)
    program = jax.make_jaxpr(function)(*examples)
    return jax.jit(lambda now, x, i: masking.run(program, open_dims.Sizes(now, MOST), x, i)), program.out_avals


@pytest.mark.parametrize("name", CASES)
@jax.enable_x64(True)
def test_the_padding_stays_out(name):
    run, outputs = padded_function(CASES[name])
    exact = jax.jit(CASES[name])

    @settings(max_examples=3, derandomize=True, deadline=None, database=None)
    @given(st.sampled_from([(4, 5), (7, 3), (9, 6)]), st.integers(0, 2**32 - 1))
    def check(sizes, seed):
        rng, (n, m) = np.random.default_rng(seed), sizes
        x, i = np.full((*MOST, 4), np.nan, np.float32), np.full(MOST[1], rng.choice([1, 10**9]), np.int32)
        x[:n, :m], i[:m] = rng.uniform(-1, 2, (n, m, 4)), rng.integers(0, n + 3, m)
        results = run(np.array(sizes), x, i)
        for result, aval, expected in zip(results, outputs, jax.tree.leaves(exact(x[:n, :m], i[:m])), strict=True):
            corner = [slice(open_dims.evaluated(dim, open_dims.by_name(sizes))) for dim in aval.shape]
            np.testing.assert_allclose(np.asarray(result)[tuple(corner)], expected, 1e-4, 1e-5, strict=True)

    check()


@pytest.mark.parametrize(
    "function",
    [
        lambda x, i: jnp.fft.fft(x),
        lambda x, i: lax.dynamic_update_slice_in_dim(x, x[1:], i[0], 0),
        lambda x, i: jnp.zeros(20 - x.shape[0]),
        lambda x, i: x[3:],
    ],
    ids=["no rule", "a case that its rule leaves out", "a size that shrinks", "a size that may be 1"],
)
@jax.enable_x64(True)
def test_what_cannot_be_padded_is_refused(function):
    with pytest.raises((NotCompilable, jax.errors.InconclusiveDimensionOperation)):
        padded_function(function)[0](np.array(LEAST), np.zeros((*MOST, 4), np.float32), np.zeros(MOST[1], np.int32))
