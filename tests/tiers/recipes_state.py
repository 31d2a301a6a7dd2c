"""Recipes for variables, optimizers, random numbers and lists."""

import numpy as np

import tfcompat as tf
from tests.tiers.recipes import ops_with_both_tiers, recipe
from tfcompat._src.graph import raw

_FLOATS = [tf.float32, tf.float64, tf.float16, tf.bfloat16]
_RATES = {"logbase": (1.0,), "epsilon": (1e-8, 1e-3), "l1": (0, 0.1), "l2": (0, 0.1)}


def _named(test):
    return " ".join(filter(test, ops_with_both_tiers()))


def _variable(b, op, *shape):
    return b.variable(b.start(*shape), resource=not op.inputs[0].is_ref)


def _update(b, op, shape, *arguments, **attrs):
    """Applies `op` to a new variable, and gives the variable afterwards."""
    target, read = _variable(b, op, *shape)
    return read(op(target, *arguments, **attrs))


def _numbers(b):
    b.choose_dtype([*_FLOATS, tf.int32, tf.int64])


@recipe(_named(lambda name: "Apply" in name))
def _(b, op):
    b.choose_dtype(_FLOATS)
    shape = b.dims(b.upto(2))
    rows = [7, *shape[1:]] if "Sparse" in op.name else shape
    arguments, reads = [], []
    # Ftrl subtracts two powers, whose last bits decide the result unless the values are of like size.
    power = b.pick(-0.5, -0.3) if "Ftrl" in op.name else -0.5
    is_tame = power != -0.5
    for arg in op.inputs:
        if arg.name in op.writes:
            start = b.rng.uniform(0.1, 1, shape) if is_tame else b.start(*shape, positive=bool(reads))
            target, read = b.variable(start.astype(b.dtype.as_numpy_dtype), resource=not arg.is_ref)
            arguments.append(target)
            reads.append(read)
        elif arg.name in ("grad", "delta"):
            arguments.append(b.between(-2, 2, *rows) if is_tame else b.x(*rows))
        elif arg.name == "lr_power":
            arguments.append(b.constant(power))
        elif arg.name in ("indices", "global_step"):
            arguments.append(b.indices(shape[0], 7) if arg.name == "indices" else np.int64(b.upto(9)))
        else:
            arguments.append(b.pick(b.constant, b.feed)(b.pick(*_RATES.get(arg.name, (0.9, 0.1, 0.999)))))
    update = op(*arguments, **{name: b.flag() for name in op.kernel_attr_names})
    return [read(update) for read in reads]


@recipe("Assign AssignAdd AssignSub AssignVariableOp AssignAddVariableOp AssignSubVariableOp")
def _(b, op):
    _numbers(b)
    return _update(b, op, b.shape, b.any())


@recipe(
    _named(lambda name: name.removeprefix("Resource").startswith("Scatter") and name[-2:] != "Nd").replace(
        "ScatterNdNonAliasingAdd", ""
    )
)
def _(b, op):
    _numbers(b)
    return _update(b, op, (5, 3), b.indices(5 + b.chance(0.1), 9, *[1] * ("Nd" in op.name)), b.x(9, 3))


recipe("StridedSliceAssign ResourceStridedSliceAssign")(lambda b, op: _update(b, op, (6, 3), [1], [5], [2], b.x(2, 3)))
recipe("DisableCopyOnRead")(lambda b, op: _update(b, op, b.shape))
recipe("ReadVariableOp")(lambda b, op: op(_variable(b, op, *b.shape)[0], dtype=b.dtype))
recipe("VarIsInitializedOp IsVariableInitialized VariableShape")(lambda b, op: op(_variable(b, op, *b.shape)[0]))
recipe("ResourceGather ResourceGatherNd")(
    lambda b, op: op(_variable(b, op, 5, 3)[0], b.indices(5, 9, 1), dtype=b.dtype)
)


@recipe("CountUpTo ResourceCountUpTo")
def _(b, op):
    counter, read = b.variable(np.int32(b.upto(4)), resource=not op.inputs[0].is_ref)
    count = op(counter, limit=4, T=tf.int32)
    return count, read(count)


def _random_input(b, name, dtype):
    state = b.rng.integers(0, 2**62, 3)
    makers = {
        "shape": lambda: np.int32(b.shape),
        "seed": lambda: b.feed(state[:2], tf.int64),
        "key": lambda: b.feed(state[:1], tf.uint64),
        "counter": lambda: b.feed(state[:2], tf.uint64),
        "resource": lambda: b.variable(state, resource=True)[0],
        "minval": lambda: b.feed(-b.upto(99), dtype),
        "maxval": lambda: b.feed(b.upto(2**30), dtype),
        "logits": lambda: b.ranked(2, 2),
        "num_samples": lambda: b.upto(12),
    }
    return makers.get(name, lambda: 1)()  # the rest choose Philox, or skip one


@recipe(_named(lambda name: name.startswith(("Random", "Stateless", "Stateful", "Truncated", "Multinomial"))))
def _(b, op):
    b.choose_dtype(_FLOATS)
    dtype = b.pick(tf.int32, tf.int64) if "Int" in op.name else b.dtype
    attrs = {"dtype": dtype, "seed": b.upto(999), "seed2": b.upto(999)}
    inputs = [_random_input(b, arg.name, dtype) for arg in op.inputs]
    return op(*inputs, **{name: value for name, value in attrs.items() if name in op.attrs})


recipe("RngReadAndSkip RngSkip")(lambda b, op: (state := b.variable(np.int64([5, 0, 7]), True))[1](op(state[0], 1, 9)))


@recipe("EmptyTensorList TensorListPushBack TensorListPopBack TensorListStack")
def _(b, op):
    shape, kind = np.int32(b.shape), {"element_dtype": b.dtype}
    items = raw.EmptyTensorList(shape, -1, **kind)
    for _ in range(3):
        items = raw.TensorListPushBack(items, b.any())
    items, last = raw.TensorListPopBack(items, shape, **kind)
    return raw.TensorListStack(items, shape, num_elements=2, **kind), last


@recipe("TensorListReserve TensorListSetItem TensorListGetItem TensorListScatterIntoExistingList TensorListGather")
def _(b, op):
    kind = {"element_dtype": b.dtype}
    items = raw.TensorListScatterIntoExistingList(raw.TensorListReserve([3], 5, **kind), b.x(2, 3), [4, 1])
    items = raw.TensorListSetItem(items, b.indices(5), b.x(3))
    return raw.TensorListGetItem(items, b.indices(5), [3], **kind), raw.TensorListGather(items, [0, 1, 4], [3], **kind)


@recipe("TensorListFromTensor TensorListResize TensorListScatterV2 TensorListSplit TensorListConcatV2")
def _(b, op):
    x, kind = b.x(4, 2, 3), {"element_dtype": b.dtype}
    lists = [
        raw.TensorListResize(raw.TensorListFromTensor(x, [2, 3]), 3),
        raw.TensorListScatterV2(x, [2, 0, 1, 3], [2, 3], 4),
        raw.TensorListSplit(raw.Reshape(x, [8, 3]), [2, 3], np.int64([2] * 4)),
    ]
    return [raw.TensorListConcatV2(items, [2, 3], np.int64([]), **kind)[0] for items in lists]


@recipe("DestroyTemporaryVariable")
def _(b, op):
    scratch = raw.TemporaryVariable(shape=b.shape, dtype=b.dtype)
    return op(raw.Assign(scratch, b.any()), var_name="")
