"""Seeded programs: one op in focus, others before and after it, and often the gradient of it all."""

import dataclasses
import re

import tfcompat as tf
from tests.tiers.building import Builder, is_inexact
from tests.tiers.recipes import GRADIENT_OF, RECIPES
from tests.tiers.recipes_math import EVERYDAY
from tfcompat._src.graph import raw

NAMES = sorted(RECIPES | GRADIENT_OF)
NO_GRADIENT = re.compile("(?i)no gradient|gradient.* (not defined|not implemented|disabled)|list of allowed values")
_DTYPE_ATTRS = {"Range": "Tidx", "QuantizeV2": None, "Dequantize": None}


@dataclasses.dataclass
class Generated:
    graph: tf.Graph
    feeds: dict
    initializers: list
    outputs: list


def apply(b, name):
    op = getattr(raw, name)
    attr = op.attrs.get(_DTYPE_ATTRS.get(name, "T"))
    b.choose_dtype(attr and attr.allowed)
    results = [each for each in tf.nest.flatten(RECIPES[name](b, op)) if each is not None]
    b.results += [each for each in results if each.shape.is_fully_defined() and each.shape.num_elements()]
    return results


def _gradients(b, ys, seed_of):
    ys = [y for y in ys if is_inexact(y.dtype) and y.shape.is_fully_defined()]
    xs = [x for x in b.feeds if is_inexact(x.dtype)]
    try:
        grads = tf.gradients(ys, xs, [seed_of(y) for y in ys]) if xs and ys else []
    except (LookupError, NotImplementedError, TypeError, ValueError) as error:
        if not NO_GRADIENT.search(str(error)):
            raise
        return []
    return [tf.convert_to_tensor(grad) for grad in grads if grad is not None]


def generate(seed):
    """The program of this number. Any `len(NAMES)` numbers in a row put each op in focus once."""
    name, b = NAMES[seed % len(NAMES)], Builder(seed)
    with tf.Graph().as_default() as graph:
        if name in GRADIENT_OF:
            b.dtype = tf.float32
        for _ in range(0 if name in GRADIENT_OF else b.upto(3, 0)):
            apply(b, b.pick(*EVERYDAY))
        outputs = focus = apply(b, GRADIENT_OF.get(name, name))
        if b.is_large and b.flag() and b.results and not b.results[-1].dtype.is_quantized:
            b.shape = list(b.results[-1].shape)  # with no reshape between, XLA's library takes the op as well
            b.dtype = b.results[-1].dtype
            outputs = apply(b, b.pick("Sum", "Max", "Mean"))
        for _ in range(b.upto(4)):
            outputs = apply(b, b.pick(*(EVERYDAY if b.chance(0.9) else sorted(RECIPES))))
        if name in GRADIENT_OF or b.flag():
            ys = focus[:1] if name in GRADIENT_OF or b.flag() else outputs[:1]
            outputs = outputs + _gradients(b, ys, lambda y: b.fresh(*y.shape, dtype=y.dtype))
    unused = [tensor for tensor in focus + b.results if not tensor.consumers()]
    return Generated(graph, b.feeds, b.initializers, list({id(each): each for each in outputs + unused}.values()))
