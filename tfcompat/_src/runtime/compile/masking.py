"""Runs a program that was traced with open sizes on padded arrays.

Each array's elements lie in the low corner of its buffer, and the rest may hold anything, NaN too. A primitive's rule
keeps that rest out of the corner. A primitive with no rule is refused if it meets an open size.
"""

import functools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.extend.core import ClosedJaxpr, Jaxpr, JaxprEqn, Literal, Var

from tfcompat._src.runtime.compile.open_dims import Dim, Sizes, is_any_open, is_open
from tfcompat._src.types.arrays import Array, NotCompilable

Results: TypeAlias = jax.Array | Sequence[jax.Array]
_RULES: dict[str, Callable[..., Results]] = {}
_DROP = lax.GatherScatterMode.FILL_OR_DROP


def run(program: ClosedJaxpr, sizes: Sizes, *arguments: Array) -> list[jax.Array]:
    jaxpr = program.jaxpr
    values: dict[Var, Array] = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*program.consts, *arguments], strict=True))

    def read(atoms: Sequence[Var | Literal]) -> list[jax.Array]:
        return [jnp.asarray(x.val, x.aval.dtype) if isinstance(x, Literal) else values[x] for x in atoms]

    zeroed = _zeroed_where_made(jaxpr)
    for equation in jaxpr.eqns:
        name = equation.primitive.name
        rule = _RULES.get(name) if _has_open_sizes(equation) else _Call.bind
        if rule is None:
            raise NotCompilable(f"XLA's {name} cannot be padded")
        with equation.ctx.manager:
            given = rule(_Call(equation, sizes, zeroed), *read(equation.invars))
        for var, result in zip(equation.outvars, given if isinstance(given, Sequence) else [given], strict=True):
            if np.shape(result) != sizes.padded(var.aval.shape):
                raise NotCompilable(f"XLA's {name} does not grow with its sizes")
            is_due = var in zeroed and name != "transpose"
            values[var] = _masked(sizes, result, var.aval.shape, zeroed[var], 0) if is_due else result
    return read(jaxpr.outvars)


def _zeroed_where_made(jaxpr: Jaxpr) -> dict[Var, set[int]]:
    """The axes along which a product will sum each result. Masked there, one array serves all who read it."""
    made = {var for equation in jaxpr.eqns for var in equation.outvars}
    zeroed: dict[Var, set[int]] = {}
    for equation in reversed(jaxpr.eqns):
        name, wanted = equation.primitive.name, []
        if name == "dot_general":
            wanted = equation.params["dimension_numbers"][0]
        elif name == "transpose" and equation.outvars[0] in zeroed:
            wanted = [[equation.params["permutation"][axis] for axis in zeroed[equation.outvars[0]]]]
        for x, axes in zip(equation.invars, wanted):
            if isinstance(x, Var) and x in made:
                zeroed.setdefault(x, set()).update(axes)
    for equation in jaxpr.eqns:
        if equation.primitive.name == "transpose" and not (isinstance(x := equation.invars[0], Var) and x in zeroed):
            zeroed.pop(equation.outvars[0], None)  # it comes from an argument, which the product will mask
    return zeroed


def _masked(sizes: Sizes, x: jax.Array, dims: Sequence[Dim], axes: Iterable[int], fill: Array | float) -> jax.Array:
    inside = [lax.broadcasted_iota(np.int32, x.shape, i) < sizes.now(dims[i]) for i in axes if is_open(dims[i])]
    return jnp.where(functools.reduce(jnp.logical_and, inside), x, jnp.asarray(fill, x.dtype)) if inside else x


def _leaves(values: Iterable[object]) -> Iterator[object]:
    for value in values:
        yield from _leaves(value) if isinstance(value, tuple) else (value,)


def _has_open_sizes(equation: JaxprEqn) -> bool:
    shapes = (x.aval.shape for x in (*equation.invars, *equation.outvars))
    return any(
        any(map(_has_open_sizes, leaf.eqns)) if isinstance(leaf, (Jaxpr, ClosedJaxpr)) else is_open(leaf)
        for leaf in _leaves((*shapes, *equation.params.values()))
    )


class _Call:
    """One equation. `shapes` and `params` have the open sizes; the arrays that a rule gets are padded."""

    def __init__(self, equation: JaxprEqn, sizes: Sizes, zeroed: dict[Var, set[int]]) -> None:
        self.zeroed = [zeroed.get(x, set()) if isinstance(x, Var) else set() for x in equation.invars]
        self.primitive, self.params, self.sizes = equation.primitive, equation.params, sizes
        self.shapes = [x.aval.shape for x in equation.invars]
        self.outputs = [x.aval for x in equation.outvars]

    def bind(self, *arrays: Array, **changed: object) -> Results:
        params = {name: self._at_most(value) for name, value in self.params.items()} | changed
        return self.primitive.bind(*arrays, **self.primitive.get_bind_params(params))

    def _at_most(self, param: object) -> object:
        if type(param) is tuple:
            return tuple(map(self._at_most, param))
        return self.sizes.most(param)  # type: ignore[arg-type]

    def masked(self, position: int, x: jax.Array, axes: Iterable[int], fill: Array | float) -> jax.Array:
        """Input number `position`, with `fill` as its padding along `axes`."""
        return _masked(self.sizes, x, self.shapes[position], axes, fill)

    def refuse_if(self, is_refused: bool, what: str) -> None:
        if is_refused:
            raise NotCompilable(f"XLA's {self.primitive.name} cannot be padded with {what}")


def _rule(names: str) -> Callable[[Callable[..., Results]], Callable[..., Results]]:
    def register(rule: Callable[..., Results]) -> Callable[..., Results]:
        _RULES.update(dict.fromkeys(names.split(), rule))
        return rule

    return register


# These never move an element along an axis, or combine two.
_rule(
    """abs acos acosh add add_any and asin asinh atan atan2 atanh bessel_i0e bessel_i1e bitcast_convert_type cbrt ceil
    clamp clz complex conj convert_element_type copy cos cosh digamma div eq erf erf_inv erfc exp exp2 expm1 floor ge gt
    imag integer_pow is_finite le lgamma log log1p logistic lt max min mul mulhi ne neg nextafter not or pow real rem
    population_count reduce_precision round rsqrt select_n shift_left shift_right_arithmetic shift_right_logical sign
    sin sinh sqrt square stop_gradient sub tan tanh xor optimization_barrier
    broadcast_in_dim iota squeeze stack transpose unstack"""
)(_Call.bind)


@_rule("dim_as_value")
def _size(call: _Call) -> Results:
    return call.sizes.wide(call.params["dim"]).astype(call.outputs[0].dtype)


def _neutral(name: str, dtype: np.dtype) -> Array | float:
    """What changes no result of the reduction that `name` ends in."""
    if not name.endswith(("max", "min", "logsumexp")):
        return 1 if name.endswith("prod") else ~np.zeros((), dtype) if name.endswith("and") else 0
    if dtype.kind == "c":
        raise NotCompilable("complex numbers have no bounds")
    if dtype.kind == "b":
        return name.endswith("min")
    low, high = (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype.kind in "iu" else (-math.inf, math.inf)
    return high if name.endswith("min") else low


@_rule("reduce_sum reduce_prod reduce_max reduce_min reduce_and reduce_or argmax argmin")
def _reduction(call: _Call, x: jax.Array) -> Results:
    return call.bind(call.masked(0, x, call.params["axes"], _neutral(call.primitive.name, x.dtype)))


@_rule("reduce")
def _any_reduction(call: _Call, *arrays: jax.Array) -> Results:
    starts = arrays[len(arrays) // 2 :]
    return call.bind(*(call.masked(i, arrays[i], call.params["dimensions"], x) for i, x in enumerate(starts)), *starts)


@_rule("cumsum cumprod cummax cummin cumlogsumexp")
def _running(call: _Call, x: jax.Array) -> Results:
    return call.bind(call.masked(0, x, [call.params["axis"]], _neutral(call.primitive.name, x.dtype)))


@_rule("reduce_window_sum reduce_window_max reduce_window_min")
def _pooling(call: _Call, x: jax.Array) -> Results:
    lows = [low for low, _ in call.params["padding"]]
    call.refuse_if(is_any_open([*lows, *call.params["window_dimensions"]]), "windows that move")
    axes = [axis for axis, size in enumerate(call.params["window_dimensions"]) if size > 1]
    return call.bind(call.masked(0, x, axes, _neutral(call.primitive.name, x.dtype)))


@_rule("dot_general")
def _product(call: _Call, *factors: jax.Array) -> Results:
    summed, _ = call.params["dimension_numbers"]
    return call.bind(*(call.masked(i, x, set(summed[i]) - call.zeroed[i], 0) for i, x in enumerate(factors)))


@_rule("conv_general_dilated")
def _convolution(call: _Call, *factors: jax.Array) -> Results:
    params, specs = call.params, call.params["dimension_numbers"]
    call.refuse_if(is_any_open([low for low, _ in params["padding"]]), "windows that move")
    if params["feature_group_count"] != 1 or params["batch_group_count"] != 1:
        grouped = call.shapes[0][specs[0][params["batch_group_count"] == 1]], call.shapes[1][specs[1][0]]
        call.refuse_if(is_any_open(grouped), "groups of an open size")
    return call.bind(*(call.masked(i, x, specs[i][1:], 0) for i, x in enumerate(factors)))


def _rows(dims: Sequence[Dim]) -> Sequence[Dim]:
    """The axes up to the last open one, or none if no padding lies between their elements."""
    last = max((axis for axis, dim in enumerate(dims) if is_open(dim)), default=0)
    return dims[: last + 1] if any(dim != 1 for dim in dims[:last]) else ()


def _groups(before: Sequence[Dim], after: Sequence[Dim]) -> Iterator[tuple[Sequence[Dim], Sequence[Dim]]]:
    """The shortest runs of axes that hold the same elements on both sides of a reshape."""
    ends = {math.prod(after[:end]): end for end in range(len(after) + 1)}
    start = other_start = 0
    for end in range(1, len(before) + 1):
        if (other_end := ends.get(math.prod(before[:end]))) is not None:
            yield before[start:end], after[other_start:other_end]
            start, other_start = end, other_end


@_rule("reshape")
def _reshape(call: _Call, x: jax.Array) -> Results:
    sizes, wanted, outer = call.sizes, call.outputs[0].shape, 1
    call.refuse_if(call.params["dimensions"] is not None, "a transposition")

    def taken(rows: Sequence[Dim], index: jax.Array) -> jax.Array:
        return jnp.take(x.reshape(outer, math.prod(sizes.padded(rows)), -1), index, 1, mode="clip")

    for before, after in _groups(call.shapes[0], wanted) if x.size else ():
        if before != after and (rows := _rows(before)):  # closes the gaps
            rest, index, stride = jnp.arange(math.prod(sizes.padded(rows)), dtype=np.int32), jnp.int32(0), 1
            for dim in reversed(rows):
                rest, digit = lax.div(rest, sizes.now(dim)), lax.rem(rest, sizes.now(dim))
                index, stride = index + digit * stride, stride * sizes.most(dim)
            x = taken(rows, index)
        if before != after and (rows := _rows(after)):  # and opens the new ones
            index = jnp.int32(0)
            for axis, dim in enumerate(rows):
                index = index * sizes.now(dim) + lax.broadcasted_iota(np.int32, sizes.padded(rows), axis)
            x = taken(rows, index.ravel())
        outer *= math.prod(sizes.padded(after))
    return x.reshape(sizes.padded(wanted))


def _extended(x: jax.Array, extra: Sequence[int]) -> jax.Array:
    return lax.pad(x, jnp.zeros((), x.dtype), [(0, size, 0) for size in extra]) if any(extra) else x


def _box(call: _Call, x: jax.Array, starts: Sequence[Array], dims: Sequence[Dim]) -> jax.Array:
    """XLA would move a box back if its padding reached past the end, so `x` first gets room for that."""
    box = call.sizes.padded(dims)
    extra = [size if is_open(dim) and dim != whole else 0 for dim, size, whole in zip(dims, box, call.shapes[0])]
    return lax.dynamic_slice(_extended(x, extra), starts, box, allow_negative_indices=False)


def _sliced(call: _Call, x: jax.Array, starts: Sequence[Dim], limits: Sequence[Dim]) -> jax.Array:
    if is_any_open(starts):
        return _box(call, x, list(map(call.sizes.now, starts)), [b - a for a, b in zip(starts, limits)])
    return lax.slice(x, starts, list(map(call.sizes.most, limits)))


@_rule("slice")
def _slice(call: _Call, x: jax.Array) -> Results:
    part = _sliced(call, x, call.params["start_indices"], call.params["limit_indices"])
    return lax.slice(part, [0] * x.ndim, part.shape, call.params["strides"])


@_rule("split")
def _split(call: _Call, x: jax.Array) -> Results:
    axis, starts, limits, parts = call.params["axis"], [0] * x.ndim, list(call.shapes[0]), []
    for size in call.params["sizes"]:
        limits[axis] = starts[axis] + size
        parts.append(_sliced(call, x, starts, limits))
        starts[axis] = limits[axis]
    return parts


def _clamped(call: _Call, starts: Sequence[jax.Array], dims: Sequence[Dim]) -> list[jax.Array]:
    limits = [call.sizes.now(whole - dim) for whole, dim in zip(call.shapes[0], dims)]
    return [jnp.clip(start, 0, limit).astype(np.int32) for start, limit in zip(starts, limits)]


@_rule("dynamic_slice")
def _dynamic_slice(call: _Call, x: jax.Array, *starts: jax.Array) -> Results:
    return _box(call, x, _clamped(call, starts, call.params["slice_sizes"]), call.params["slice_sizes"])


@_rule("dynamic_update_slice")
def _dynamic_update(call: _Call, x: jax.Array, update: jax.Array, *starts: jax.Array) -> Results:
    call.refuse_if(any(is_open(dim) and dim != whole for whole, dim in zip(*call.shapes[:2])), "a part of open size")
    return call.bind(x, update, *_clamped(call, starts, call.shapes[1]))


@_rule("concatenate")
def _concatenate(call: _Call, *parts: jax.Array) -> Results:
    axis = call.params["dimension"]
    first = next((i for i, shape in enumerate(call.shapes) if is_open(shape[axis])), len(parts)) + 1
    if first >= len(parts):
        return call.bind(*parts)
    extra = [sum(part.shape[axis] for part in parts[first:]) * (each == axis) for each in range(parts[0].ndim)]
    whole = _extended(lax.concatenate(parts[:first], axis), extra)
    for position in range(first, len(parts)):  # each overwrites the padding of the one before
        start = call.sizes.now(sum(shape[axis] for shape in call.shapes[:position]))
        if (part := parts[position]).shape[axis] == 1:  # as a choice, it fuses with what reads the result
            whole = jnp.where(lax.broadcasted_iota(np.int32, whole.shape, axis) == start, part, whole)
        else:
            whole = lax.dynamic_update_slice_in_dim(whole, part, start, axis, allow_negative_indices=False)
    return whole


@_rule("tile")
def _tile(call: _Call, x: jax.Array) -> Results:
    for axis, (dim, times) in enumerate(zip(call.shapes[0], call.params["reps"])):
        if times != 1:
            index = jnp.arange(call.sizes.most(dim * times), dtype=np.int32) % call.sizes.now(dim)
            x = jnp.take(x, index, axis, mode="clip")
    return x


def _rolled(x: jax.Array, shift: jax.Array, axis: int) -> jax.Array:
    return jnp.take(x, (jnp.arange(x.shape[axis], dtype=np.int32) - shift) % x.shape[axis], axis, mode="clip")


@_rule("pad")
def _pad(call: _Call, x: jax.Array, fill: jax.Array) -> Results:
    config = call.params["padding_config"]
    edges = [edge for low, high, _ in config for edge in (low, high)]
    call.refuse_if(any(is_open(edge) and edge < 0 for edge in edges), "a crop of open size")
    call.refuse_if(any(is_open(low) and high < 0 for low, high, _ in config), "a crop that moves")
    x = call.masked(0, x, [axis for axis, (_, high, _) in enumerate(config) if is_open(high) or high > 0], fill)
    at_end = tuple((0, low + high, gap) if is_open(low) else (low, high, gap) for low, high, gap in config)
    whole = lax.pad(x, fill, [tuple(map(call.sizes.most, each)) for each in at_end])  # type: ignore[misc]
    for axis, (low, _, _) in enumerate(config):
        if is_open(low):
            shifted = _rolled(whole, call.sizes.now(low), axis)
            whole = jnp.where(lax.broadcasted_iota(np.int32, whole.shape, axis) < call.sizes.now(low), fill, shifted)
    return whole


@_rule("rev")
def _reverse(call: _Call, x: jax.Array) -> Results:
    x = lax.rev(x, call.params["dimensions"])
    for axis in call.params["dimensions"]:
        if is_open(dim := call.shapes[0][axis]):
            x = _rolled(x, call.sizes.now(dim), axis)
    return x


def _within(call: _Call, indices: jax.Array, axes: Sequence[int], window: Sequence[Dim], drops: bool) -> jax.Array:
    """Indices whose windows would leave the array's corner are moved back into it, or with `drops` made negative."""
    indices = indices if indices.dtype == np.int32 else indices.astype(np.int64)
    if not axes:
        return indices
    clipped = jnp.clip(indices, 0, jnp.stack([call.sizes.now(call.shapes[0][axis] - window[axis]) for axis in axes]))
    return jnp.where(clipped == indices, indices, -1) if drops else clipped


@_rule("gather")
def _gather(call: _Call, x: jax.Array, indices: jax.Array) -> Results:
    axes, window = call.params["dimension_numbers"].start_index_map, call.params["slice_sizes"]
    indices = _within(call, indices, axes, window, drops=call.params["mode"] == _DROP)
    is_part = [axis in axes and is_open(dim) and dim != call.shapes[0][axis] for axis, dim in enumerate(window)]
    x = _extended(x, [call.sizes.most(dim) * part for dim, part in zip(window, is_part)])
    return call.bind(x, indices, indices_are_sorted=False, unique_indices=False)


@_rule("scatter scatter-add scatter-sub scatter-mul scatter-min scatter-max")
def _scatter(call: _Call, x: jax.Array, indices: jax.Array, updates: jax.Array) -> Results:
    numbers, (shape, index_shape, update_shape) = call.params["dimension_numbers"], call.shapes
    axes, single = numbers.scatter_dims_to_operand_dims, (*numbers.inserted_window_dims, *numbers.operand_batching_dims)
    widths = (update_shape[axis] for axis in numbers.update_window_dims)
    window = [1 if axis in single else next(widths) for axis in range(x.ndim)]
    call.refuse_if(any(is_open(dim) and dim != whole for dim, whole in zip(window, shape)), "a part of open size")
    call.refuse_if(not axes and is_any_open(index_shape), "no indices")
    indices = _within(call, indices, axes, window, drops=call.params["mode"] != lax.GatherScatterMode.CLIP)
    indices = call.masked(1, indices, range(indices.ndim), -1)
    return call.bind(x, indices, updates, mode=_DROP, indices_are_sorted=False, unique_indices=False)


@_rule("sort")
def _sort(call: _Call, *arrays: jax.Array) -> Results:
    is_padding = call.masked(0, jnp.zeros(arrays[0].shape, bool), [call.params["dimension"]], True)
    return call.bind(is_padding, *arrays, num_keys=call.params["num_keys"] + 1)[1:]


@_rule("jit closed_call custom_jvp_call custom_vjp_call")
def _inlined(call: _Call, *arrays: jax.Array) -> Results:
    return run(call.params.get("jaxpr") or call.params["call_jaxpr"], call.sizes, *arrays)


@_rule("cond")
def _branch(call: _Call, index: jax.Array, *arrays: jax.Array) -> Results:
    return lax.switch(index, [functools.partial(run, each, call.sizes) for each in call.params["branches"]], *arrays)


@_rule("while")
def _while(call: _Call, *arrays: jax.Array) -> Results:
    params, sizes = call.params, call.sizes
    middle, end = params["cond_nconsts"], params["cond_nconsts"] + params["body_nconsts"]
    return lax.while_loop(
        lambda carried: run(params["cond_jaxpr"], sizes, *arrays[:middle], *carried)[0],
        lambda carried: run(params["body_jaxpr"], sizes, *arrays[middle:end], *carried),
        list(arrays[end:]),
    )


@_rule("scan")
def _scan(call: _Call, *arrays: jax.Array) -> Results:
    params, body = call.params, call.params["jaxpr"]
    count = sum(outer.ndim == inner.ndim for outer, inner in zip(call.outputs, body.out_avals))
    end = sum(outer.ndim == inner.ndim for outer, inner in zip(arrays, body.in_avals))

    def trip(carried: list[jax.Array], rows: Sequence[jax.Array]) -> tuple[list[jax.Array], list[jax.Array]]:
        results = run(body, call.sizes, *arrays[: end - count], *carried, *rows)
        return results[:count], results[count:]

    start, length = list(arrays[end - count : end]), params["length"]
    if not is_open(length):
        carried, stacks = lax.scan(trip, start, arrays[end:], length, params["reverse"])
        return [*carried, *stacks]

    def numbered(number: jax.Array, state: list[jax.Array]) -> list[jax.Array]:
        index = call.sizes.now(length) - 1 - number if params["reverse"] else number
        carried, rows = trip(state[:count], [lax.dynamic_index_in_dim(x, index, keepdims=False) for x in arrays[end:]])
        return carried + [lax.dynamic_update_index_in_dim(x, row, index, 0) for x, row in zip(state[count:], rows)]

    blanks = [jnp.zeros(call.sizes.padded(x.shape), x.dtype) for x in call.outputs[count:]]
    return lax.fori_loop(np.int32(0), call.sizes.now(length), numbered, start + blanks)
