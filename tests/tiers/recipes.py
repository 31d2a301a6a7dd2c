"""For every op that has both tiers, a way to call it on a builder's tensors."""

import importlib

from tfcompat._src.graph import op_table

RECIPES = {}  # an op's name -> a function of the builder and the op, which gives tensors
GRADIENT_OF = {}  # the name of an op that is reached through a gradient -> the name of the op to differentiate


def recipe(names):
    """Decorator, or called on a lambda, for the ops with these names."""

    def register(function):
        RECIPES.update(dict.fromkeys(names.split(), function))
        return function

    return register


def through_gradient(forward, names):
    GRADIENT_OF.update(dict.fromkeys(names.split(), forward))


def ops_with_both_tiers():
    ops = op_table.all_ops().items()
    return {name for name, op in ops if op.numpy_kernel and not (op.host or op.creates or op.shape_only)}


for _family in ("math", "array", "nn", "state"):
    importlib.import_module(f"tests.tiers.recipes_{_family}")
