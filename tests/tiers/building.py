"""What a generated program is made from: awkward arrays, and the tensors that earlier ops gave."""

import math

import ml_dtypes
import numpy as np

import tfcompat as tf
from tfcompat._src.graph import raw

v1 = tf.compat.v1

_WEIGHTS = {"float32": 12, "float64": 3, "float16": 2, "bfloat16": 2, "int32": 2, "complex64": 1}
_WEIGHTS |= dict.fromkeys(("int64", "int8", "uint8", "int16", "uint32", "uint64", "complex128", "bool"), 0.4)
_EVERYDAY_CONSTANTS = [1, 1, 2, 0, -1, 0.5, 3, 41, 47, 255, 1e-8, 1e-5, 0.1, 0.9, 1e8]


def is_inexact(dtype):
    return dtype.is_floating or dtype.is_complex


def _awkward_floats(rng, shape, limits):
    values = rng.standard_normal(shape) * rng.choice([1, 1, 1, 0.01, 30])
    style = rng.integers(7)
    if style == 0:
        values = rng.integers(-4, 5, shape) * rng.choice([1, 0.5, 41])  # ties and exact quotients
    elif style == 1:
        values = rng.random(shape) * (rng.random(shape) > 0.3)
    elif style == 2 and rng.random() < 0.5:
        values = values * float(limits.max) ** rng.uniform(-0.9, 0.9, shape)
    big, tiny = float(limits.max), float(limits.tiny)
    edges = [[], [0, -0.0, 1, -1, 0.5], [np.nan], [np.inf, -np.inf, 0], [big, -big, big**0.5, 89, -110, tiny, tiny / 4]]
    edges.append(sum(edges, []))
    if chosen := edges[rng.integers(len(edges))]:
        share = rng.choice([0.3, 1.5 / max(math.prod(shape), 4)])
        values = np.where(rng.random(shape) < share, rng.choice(chosen, shape), values)
    return np.asarray(values)


def awkward(rng, shape, dtype):
    """Random values with ties, zeros, NaN, infinities, and tiny and huge numbers among them."""
    kind = dtype.as_numpy_dtype
    if dtype.is_bool:
        return np.asarray(rng.random(shape) < rng.choice([0.5, 0.999, 0.001]))
    if dtype.is_integer:
        values = np.asarray(rng.integers(1, 9, shape) * rng.choice([1, 1, -1], shape)).astype(kind)
        edges = rng.choice(np.array([dtype.min, dtype.max, 0, 1], kind), shape)
        return np.where(rng.random(shape) < rng.choice([0, 0, 0.3]), edges, values)
    if dtype.is_complex:
        return np.asarray(rng.standard_normal(shape) + 1j * rng.standard_normal(shape)).astype(kind)
    with np.errstate(all="ignore"):
        return _awkward_floats(rng, shape, ml_dtypes.finfo(kind)).astype(kind)


class Builder:
    """Hands a recipe its inputs. They are new feeds, constants, or earlier results cut to fit."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.is_large = self.chance(0.25)  # enough for vector loops and XLA's library calls
        self.dtype = None
        self.feeds, self.results, self.initializers = {}, [], []
        self.shape = self.dims(self.pick(0, 1, 1, 2, 2, 3))

    def chance(self, probability):
        return bool(self.rng.random() < probability)

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def flag(self):
        return self.chance(0.5)

    def upto(self, high, low=1):
        return int(self.rng.integers(low, high + 1))

    def dims(self, rank):
        sizes = [self.upto(6) for _ in range(rank)]
        if self.is_large and rank:
            axis = self.upto(rank - 1, 0)
            sizes[axis] = 1
            sizes[axis] = self.upto(9000, 4200) // math.prod(sizes) + 1
        return sizes

    def choose_dtype(self, allowed):
        """Mostly keeps the dtype of the op before."""
        names = [name for name in _WEIGHTS if allowed is None or tf.as_dtype(name) in allowed]
        if self.dtype is None or self.dtype.name not in names or self.chance(0.1):
            weights = np.array([_WEIGHTS[name] for name in names])
            self.dtype = tf.as_dtype(str(self.rng.choice(names, p=weights / weights.sum())))

    def feed(self, value, dtype=None):
        value = np.asarray(value).astype((dtype or self.dtype).as_numpy_dtype)
        tensor = v1.placeholder(dtype or self.dtype, value.shape)
        self.feeds[tensor] = value
        return tensor

    def constant(self, value, dtype=None):
        with np.errstate(all="ignore"):
            return tf.constant(np.asarray(value).astype((dtype or self.dtype).as_numpy_dtype))

    def fresh(self, *shape, dtype=None):
        return self.feed(awkward(self.rng, shape, dtype or self.dtype), dtype)

    def x(self, *shape, dtype=None):
        dtype = dtype or self.dtype
        # Complex functions differ on their branch cuts and at infinities, where TensorFlow's do too.
        earlier = [each for each in self.results if each.dtype.is_complex or not dtype.is_complex]
        if not earlier or self.chance(0.25) or not math.prod(shape):
            return self.fresh(*shape, dtype=dtype)
        tensor = earlier[-1] if self.chance(0.6) else self.pick(*earlier)
        if dtype.is_integer and dtype.size > 2 and dtype.is_unsigned and is_inexact(tensor.dtype):
            return self.fresh(*shape, dtype=dtype)  # undefined for NaN and negative numbers
        if tuple(tensor.shape) != shape:
            size = math.prod(shape)
            flat = raw.Tile(raw.Reshape(tensor, [-1]), [-(-size // tensor.shape.num_elements())])
            tensor = raw.Reshape(raw.Slice(flat, [0], [size]), np.int32(shape))
        return tensor if tensor.dtype == dtype else raw.Cast(tensor, DstT=dtype)

    def any(self, dtype=None):
        return self.x(*self.shape, dtype=dtype)

    def other(self):
        """A second operand, which broadcasts against the first."""
        if self.chance(0.4):
            return self.constant(self.pick(*_EVERYDAY_CONSTANTS[: None if is_inexact(self.dtype) else 10]))
        return self.x(*(self.shape if self.chance(0.7) else [self.pick(1, size) for size in self.shape]))

    def ranked(self, low=1, high=3, dtype=None):
        return self.x(*self.dims(self.upto(high, low)), dtype=dtype)

    def between(self, low, high, *shape, dtype=None):
        values = self.rng.uniform(low, high, shape)
        if (dtype or self.dtype).is_complex:
            values = values + 1j * self.rng.uniform(low, high, shape)
        return self.feed(values, dtype)

    def indices(self, limit, *shape, dtype=tf.int32):
        return self.feed(self.rng.integers(0, limit, shape), dtype)

    def sorted_ids(self, count):
        return np.sort(self.rng.integers(0, 5, count)).astype(np.int32)

    def axis(self, tensor):
        return self.upto(len(tensor.shape) - 1, 0)

    def images(self, spatial=2, channels=None, dtype=None):
        side = (24 if spatial == 2 else 9) if self.is_large else 7
        sizes = [self.upto(side + 2, side - 2) for _ in range(spatial)]
        return self.x(self.upto(3), *sizes, channels or self.upto(5), dtype=dtype)

    def variable(self, value, resource):
        """A handle or a reference, and a function that reads it after an op."""
        variable = v1.Variable(value, use_resource=resource)
        self.initializers.append(variable.initializer)

        def read(after):
            with tf.control_dependencies([after]):
                return variable.read_value() if resource else raw.Snapshot(variable._variable)

        return (variable.handle if resource else variable._variable), read

    def start(self, *shape, positive=False):
        values = awkward(self.rng, shape, self.dtype)
        return np.abs(values) if positive else values
