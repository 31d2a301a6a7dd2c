"""The Dense, Dropout and Flatten layers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array.reshape import reshape, transpose
from tfcompat._src.ops.control_flow.cond import smart_cond
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.math.matmul import tensordot
from tfcompat._src.ops.nn import activations
from tfcompat._src.ops.nn.dropout import dropout as drop
from tfcompat._src.types import dtypes
from tfcompat._src.types.shapes import ShapeLike, TensorShape
from tfcompat._src.util.narrowing import not_none
from tfcompat._src.v1.layers.arguments import ActivationLike, RankedTensor, as_activation, normalize_data_format
from tfcompat._src.v1.layers.base import Layer, functional
from tfcompat._src.v1.layers.input_spec import InputSpec
from tfcompat._src.variables.arguments import Constraint, InitializerLike, Regularizer
from tfcompat._src.variables.initializers import initializers
from tfcompat._src.variables.variable import Variable

ZEROS, ONES = initializers.Zeros(), initializers.Ones()


class KernelLayer(Layer):
    """A layer whose weights each have an initializer, a regularizer and a constraint, and an activation."""

    use_bias: bool

    def _keep(self, arguments: dict[str, Any]) -> None:
        for key, value in arguments.items():
            if key.endswith(("_initializer", "_constraint", "_regularizer", "use_bias")):
                setattr(self, key, value)
        self.activation = as_activation(arguments["activation"])

    def _weight(self, name: str, shape: Sequence[int], role: str | None = None) -> Variable:
        options = {key: getattr(self, f"{role or name}_{key}") for key in ("initializer", "regularizer", "constraint")}
        return self.add_weight(name, shape, trainable=True, **options)

    def _finish_build(self, size: int) -> None:
        self.bias = self._weight("bias", [size]) if self.use_bias else None
        self.built = True

    def _activate(self, outputs: Tensor, data_format: str | None = None) -> Tensor:
        if self.use_bias:
            outputs = activations.bias_add(outputs, not_none(self.bias), data_format)
        return outputs if self.activation is None else self.activation(outputs)


class Dense(KernelLayer):
    """`activation(inputs @ kernel + bias)` over the last axis.

    The last axis of the inputs must have a known size, and their dtype must be floating or complex. The variables are
    named `kernel` and `bias`.

    >>> with tf.Graph().as_default():
    ...     y = tf.compat.v1.layers.dense(tf.ones([5, 3]), 2, name="out")
    ...     print(y.shape, [v.name for v in tf.compat.v1.trainable_variables()])
    (5, 2) ['out/kernel:0', 'out/bias:0']
    """

    def __init__(
        self,
        units: int,
        activation: ActivationLike | None = None,
        use_bias: bool = True,
        kernel_initializer: InitializerLike | None = None,
        bias_initializer: InitializerLike | None = ZEROS,
        kernel_regularizer: Regularizer | str | None = None,
        bias_regularizer: Regularizer | str | None = None,
        activity_regularizer: Regularizer | str | None = None,
        kernel_constraint: Constraint | None = None,
        bias_constraint: Constraint | None = None,
        trainable: bool = True,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(trainable, name, **kwargs)
        self._keep(locals())
        self.units, self.input_spec = int(units), InputSpec(min_ndim=2)

    def build(self, input_shape: ShapeLike) -> None:
        dtype = dtypes.as_dtype(self.dtype or dtypes.float32)
        if not (dtype.is_floating or dtype.is_complex):
            raise TypeError(f"Unable to build `Dense` layer with non-floating point dtype {dtype}")
        depth = TensorShape(input_shape).as_list()[-1]
        if depth is None:
            raise ValueError("The last dimension of the inputs to `Dense` should be defined. Found `None`.")
        self.input_spec = InputSpec(min_ndim=2, axes={-1: depth})
        self.kernel = self._weight("kernel", [depth, self.units])
        self._finish_build(self.units)

    def call(self, inputs: RankedTensor) -> Tensor:
        if len(inputs.dims) > 2:
            return self._activate(tensordot(inputs, self.kernel, [[len(inputs.dims) - 1], [0]]))
        return self._activate(raw.MatMul(cast(inputs, self.dtype or dtypes.float32), self.kernel))

    def compute_output_shape(self, input_shape: ShapeLike) -> TensorShape:
        return TensorShape(input_shape).with_rank_at_least(2)[:-1].concatenate([self.units])


class Dropout(Layer):
    """In training, zeroes a share `rate` of the inputs and scales up the rest.

    `training` is a bool or a tensor, and is false unless given. A None in `noise_shape` is the inputs' own size.
    """

    def __init__(
        self,
        rate: TensorLike = 0.5,
        noise_shape: Tensor | Sequence[int | Tensor | None] | None = None,
        seed: int | None = None,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(name=name, **kwargs)
        self.rate, self.noise_shape, self.seed = rate, noise_shape, seed

    def call(self, inputs: Tensor, training: TensorLike | None = False) -> Tensor:
        def dropped() -> Tensor:
            shape = self.noise_shape
            if isinstance(shape, (list, tuple)):
                sizes = raw.Shape(inputs)
                shape = [sizes[axis] if size is None else size for axis, size in enumerate(shape)]
            return drop(inputs, self.rate, shape, self.seed)

        return smart_cond(False if training is None else training, dropped, lambda: raw.Identity(inputs))


class Flatten(Layer):
    """Keeps the first axis and joins the others, channels last."""

    def __init__(self, data_format: str | None = "channels_last", name: str | None = None, **kwargs: Any) -> None:
        super().__init__(name=name, **kwargs)
        self.data_format = normalize_data_format(data_format)

    def call(self, inputs: Tensor) -> Tensor:
        if self.data_format == "channels_first" and inputs.dims and len(inputs.dims) > 1:
            inputs = transpose(inputs, [0, *range(2, len(inputs.dims)), 1])
        with op_count.counted_as(2 if inputs.dims and inputs.dims[0] else 8):
            if inputs.dims and None not in inputs.dims[1:] and all(inputs.dims[1:]):
                return reshape(inputs, [-1, math.prod(inputs.shape.as_list()[1:])])
            return reshape(inputs, [raw.Shape(inputs)[0], -1])


dense = functional(Dense, "dense")
dropout = functional(Dropout, "dropout", "rate noise_shape seed training name", ["training"])
flatten = functional(Flatten, "flatten", "name data_format")
