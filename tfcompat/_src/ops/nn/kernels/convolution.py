"""Convolutions in two and three dimensions, depthwise too, and the ops that give their gradients."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

from tfcompat._src.graph.gradient_tools import Grads, shape_of
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import Op, op
from tfcompat._src.graph.shape_rules import ShapeError, bracketed, is_full, shape_value, with_rank
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.nn.kernels import convolution_math
from tfcompat._src.ops.nn.kernels.windows import (
    Ints,
    Window,
    array_from_last,
    array_to_last,
    explicit_pairs,
    from_last,
    output_sizes,
    to_last,
    unimplemented,
    window_over,
)
from tfcompat._src.types.arrays import Array, ArrayModule, Dims, Shape, Sizes

_DEPTHWISE_SLOWDOWN = 16  # its multiply-adds do not run at the speed of a matrix product


class Layout(NamedTuple):
    """A convolution's checked attributes. Its methods take dims and arrays in the op's own data format."""

    strides: Ints
    dilations: Ints
    padding: Any
    data_format: str
    depthwise: bool
    refusal: str  # why it cannot run, if so; a graph may still be built with it

    def output_dims(self, input_dims: Dims, filter_dims: Dims) -> Sizes:
        rank = len(self.strides) + 2
        input_dims = with_rank(input_dims, rank, f"input must be {rank}-dimensional: {bracketed(input_dims)}")
        filter_dims = with_rank(filter_dims, rank, f"filter must be {rank}-dimensional: {bracketed(filter_dims)}")
        batch, *sizes, channels = to_last(input_dims, self.data_format)
        *shape, depth, outputs = filter_dims
        if self.depthwise:
            if None not in (channels, depth) and channels != depth:
                at_run = f"input and filter must have the same depth: {channels} vs {depth}"
                raise ShapeError(f"Dimensions must be equal, but are {channels} and {depth}", at_run)
            depth = channels if depth is None else depth
            outputs = None if depth is None or outputs is None else depth * outputs
        else:
            _check_groups(channels, depth, outputs)
        out = output_sizes(sizes, shape, self.strides, self.dilations, self.padding)
        return from_last((batch, *out, outputs), self.data_format)

    def check_backprop(self, input_dims: Dims, filter_dims: Dims, grad_dims: Dims) -> None:
        rank = len(self.strides) + 2
        grad_dims = with_rank(grad_dims, rank, f"out_backprop must be {rank}-dimensional")
        if not (is_full(input_dims) and is_full(filter_dims) and is_full(grad_dims)):
            return
        expected = to_last(self.output_dims(input_dims, filter_dims), self.data_format)
        actual = to_last(grad_dims, self.data_format)
        if expected[0] != actual[0]:
            raise ShapeError(f"input and out_backprop must have the same batch size: {expected[0]} vs. {actual[0]}")
        if expected[-1] != actual[-1]:
            raise ShapeError(f"filter and out_backprop must have the same out_depth: {expected[-1]} vs. {actual[-1]}")
        for axis, (size, computed) in enumerate(zip(actual, expected)):
            if size != computed:
                raise ShapeError(
                    f"Size of out_backprop doesn't match computed: actual = {size}, computed = {computed} "
                    f"spatial_dim: {axis} input: {bracketed(input_dims)} filter: {bracketed(filter_dims)}"
                )

    def _window(self, input_dims: Ints, filter_dims: Ints) -> Window:
        if self.refusal:
            raise unimplemented(self.refusal)
        sizes = to_last(input_dims, self.data_format)[1:-1]
        return window_over(sizes, filter_dims[:-2], self.strides, self.dilations, self.padding)

    def _grouped(self, filter_dims: Ints) -> Ints:
        return (*filter_dims[:-2], 1, filter_dims[-2] * filter_dims[-1]) if self.depthwise else filter_dims

    def forward(self, xp: ArrayModule, x: Array, filters: Array) -> Array:
        if filters.size == 0 and not self.depthwise:
            raise ShapeError("filter must not have zero elements (i.e. all dimensions must be non-zero)")
        window, filters = self._window(x.shape, filters.shape), filters.reshape(self._grouped(filters.shape))
        result = convolution_math.forward(xp, array_to_last(x, self.data_format), filters, window)
        return array_from_last(result, self.data_format)

    def input_gradient(self, xp: ArrayModule, dims: Ints, filters: Array, grad: Array) -> Array:
        self.check_backprop(dims, filters.shape, grad.shape)
        window, filters = self._window(dims, filters.shape), filters.reshape(self._grouped(filters.shape))
        grad = array_to_last(grad, self.data_format)
        result = convolution_math.input_gradient(xp, to_last(dims, self.data_format), filters, grad, window)
        return array_from_last(result, self.data_format)

    def filter_gradient(self, xp: ArrayModule, dims: Ints, x: Array, grad: Array) -> Array:
        self.check_backprop(x.shape, dims, grad.shape)
        window = self._window(x.shape, dims)
        x, grad = array_to_last(x, self.data_format), array_to_last(grad, self.data_format)
        return convolution_math.filter_gradient(xp, self._grouped(dims), x, grad, window).reshape(dims)

    def input_dims(self, sizes: Dims, filter_dims: Dims, grad_dims: Dims) -> Sizes:
        """The dims that an `input_sizes` means: in two dimensions it may give just the height and width."""
        rank = len(self.strides) + 2
        if sizes is not None and len(sizes) == 2 and rank == 4:
            batch, depth = with_rank(grad_dims, 4)[0], with_rank(filter_dims, 4)[2]
            return from_last((batch, *sizes, depth), self.data_format)
        if sizes is not None and len(sizes) != rank:
            raise ShapeError(f"input_sizes must contain {rank} values, but got: {len(sizes)}")
        return sizes or (None,) * rank

    def cost(self, output_dims: Dims, filter_dims: Dims) -> int:
        output_dims, filter_dims = cast(Shape, output_dims), cast(Shape, filter_dims)  # asked only of values
        products = math.prod(output_dims) * math.prod(filter_dims[: -2 if self.depthwise else -1])
        return int(products * _DEPTHWISE_SLOWDOWN if self.depthwise else products)


def _check_groups(channels: int | None, depth: int | None, outputs: int | None) -> None:
    if channels is None or depth is None or channels == depth:
        return
    if depth == 0:
        raise ShapeError("Depth of filter must not be 0", "filter depth must be stricly positive, got 0")
    if channels % depth:
        raise ShapeError(
            f"Depth of input ({channels}) is not a multiple of input depth of filter ({depth})",
            f"input depth must be evenly divisible by filter depth: {channels} vs {depth}",
        )
    if channels and outputs is not None and outputs % (groups := channels // depth):
        raise ShapeError(
            f"Depth of output ({outputs}) is not a multiple of the number of groups ({groups})",
            f"output depth must be evenly divisible by number of groups: {outputs} vs {groups}",
        )


@functools.lru_cache(maxsize=1024)
def layout_of(
    rank: int, depthwise: bool, strides: Ints, padding: str, explicit_paddings: Ints, data_format: str, dilations: Ints
) -> Layout:
    spatial, refusal = [], ""
    for name, values in (("strides", strides), ("dilations", dilations)):
        if len(values) != rank:
            raise ShapeError(
                f"The op requires the {name} attribute to contain {rank} values, but got: {len(values)}",
                f"Sliding window {name} field must specify {rank} dimensions",
            )
        batch, *middle, channel = to_last(values, data_format)
        if (batch, channel) != (1, 1):
            refusal = f"Current implementation does not yet support {name} in the batch and depth dimensions."
        spatial.append(tuple(middle))
    pairs = explicit_pairs(padding, explicit_paddings, rank, data_format)
    return Layout(spatial[0], spatial[1], pairs, data_format, depthwise, refusal)


def _sizes(sizes: Array) -> Ints:
    if (sizes < 0).any():
        raise ShapeError(f"Dimension {sizes.min()} must be >= 0")
    return tuple(sizes.tolist())


def _dims_in(sizes: Tensor) -> Dims:
    with_rank(sizes.dims, 1, f"The sizes input must be 1-dim, not {sizes.ndim}")
    return shape_value(sizes)


class _Family:
    """Defines one kind of convolution: the forward op, and the transposes in its input and in its filter."""

    def __init__(self, rank: int, attrs: str, depthwise: bool = False) -> None:
        self.rank, self.attrs, self.depthwise = rank, attrs, depthwise
        self.ops: dict[str, Op] = {}

    def layout(self, attrs: dict[str, Any]) -> Layout:
        explicit, data_format = attrs.get("explicit_paddings", ()), attrs.get("data_format", "NDHWC")
        return layout_of(
            self.rank, self.depthwise, attrs["strides"], attrs["padding"], explicit, data_format, attrs["dilations"]
        )

    def define(
        self,
        name: str,
        inputs: str,
        dtypes: str,
        compute: Callable[..., Array],
        shape: Callable[..., Dims],
        cost: Callable[..., float],
        **options: Any,
    ) -> Op:
        """`compute`, `shape` and `cost` take the Layout first."""

        def kernel(xp: ArrayModule, *arrays: Array, **attrs: Any) -> Array:
            return compute(self.layout(attrs), xp, *arrays)

        def with_layout(rule: Callable[..., Any]) -> Callable[..., Any]:
            return lambda *tensors, **attrs: rule(self.layout(attrs), *tensors)

        attrs = f"T: {dtypes}; {options.pop('attrs', self.attrs)}"
        rules = {"shape": with_layout(shape), "cost": with_layout(cost), "tensor_float_32": "Depthwise" not in name}
        rules["convolves"] = True
        defined = op(name=name, inputs=inputs, outputs="output: T", attrs=attrs, **rules, **options)(kernel)
        defined.kernel_attr_names = defined.attrs_taken_by(kernel)
        return defined

    def forward(self, name: str, dtypes: str = "floating") -> None:
        def shape(layout: Layout, x: Tensor, filters: Tensor) -> Dims:
            return layout.output_dims(x.dims, filters.dims)

        def cost(layout: Layout, x: Tensor, filters: Tensor) -> int:
            return layout.cost(shape(layout, x, filters), filters.dims)

        self.ops["forward"] = self.define(name, "input: T, filter: T", dtypes, Layout.forward, shape, cost)
        self.ops["forward"].gradient(self.gradients)

    def input_transpose(self, name: str, first: str, dtypes: str = "floating", **options: Any) -> None:
        """`first` declares the input that gives the result's shape: a vector of sizes, or the input itself."""
        by_sizes = "sizes" in first

        def compute(layout: Layout, xp: ArrayModule, x: Array, filters: Array, grad: Array) -> Array:
            dims = layout.input_dims(_sizes(x), filters.shape, grad.shape) if by_sizes else x.shape
            return layout.input_gradient(xp, cast(Shape, dims), filters, grad)

        def shape(layout: Layout, x: Tensor, filters: Tensor, grad: Tensor) -> Dims:
            with_rank(filters.dims, self.rank, f"filter must be {self.rank}-dimensional")
            batch = with_rank(grad.dims, self.rank, f"out_backprop must be {self.rank}-dimensional")[0]
            dims = layout.input_dims(_dims_in(x) if by_sizes else x.dims, filters.dims, grad.dims)
            return (batch, *dims[1:]) if dims[0] is None else dims

        def gradient(node: Operation, grad: Tensor) -> Grads:
            _, filters, out_backprop = node.inputs
            filter_grad = self.apply("filter", node, grad, shape_of(filters), out_backprop) if node.needs(1) else None
            return None, filter_grad, self.apply("forward", node, grad, filters) if node.needs(2) else None

        def cost(layout: Layout, x: Tensor, filters: Tensor, grad: Tensor) -> int:
            return layout.cost(grad.dims, filters.dims)

        inputs, static = f"{first}, filter: T, out_backprop: T", "input_sizes" if by_sizes else ""
        defined = self.define(name, inputs, dtypes, compute, shape, cost, static=static, **options)
        self.ops.setdefault("input", defined)
        defined.gradient(gradient)

    def filter_transpose(self, name: str, second: str, **options: Any) -> None:
        by_sizes = "sizes" in second

        def compute(layout: Layout, xp: ArrayModule, x: Array, filters: Array, grad: Array) -> Array:
            return layout.filter_gradient(xp, _sizes(filters) if by_sizes else filters.shape, x, grad)

        def shape(layout: Layout, x: Tensor, filters: Tensor, grad: Tensor) -> Dims:
            dims = _dims_in(filters) if by_sizes else filters.dims
            return with_rank(dims, self.rank, f"filter must be {self.rank}-dimensional")

        def gradient(node: Operation, grad: Tensor) -> Grads:
            x, _, out_backprop = node.inputs
            x_grad = self.apply("input", node, shape_of(x), grad, out_backprop) if node.needs(0) else None
            return x_grad, None, self.apply("forward", node, x, grad) if node.needs(2) else None

        def cost(layout: Layout, x: Tensor, filters: Tensor, grad: Tensor) -> int:
            return layout.cost(grad.dims, shape(layout, x, filters, grad))

        inputs, static = f"input: T, {second}, out_backprop: T", "filter_sizes" if by_sizes else ""
        defined = self.define(name, inputs, "floating", compute, shape, cost, static=static, **options)
        self.ops.setdefault("filter", defined)
        defined.gradient(gradient)

    def apply(self, role: str, node: Operation, *inputs: TensorLike) -> Tensor:
        return self.ops[role](*inputs, **{key: value for key, value in node.attrs.items() if key[0] != "T"})

    def gradients(self, node: Operation, grad: Tensor) -> Grads:
        x, filters = node.inputs
        return (
            self.apply("input", node, shape_of(x), filters, grad) if node.needs(0) else None,
            self.apply("filter", node, x, shape_of(filters), grad) if node.needs(1) else None,
        )


_PLANAR = (
    "padding: 'SAME'|'VALID'|'EXPLICIT'; explicit_paddings: list(int) = []; data_format: 'NHWC'|'NCHW' = 'NHWC'; "
    "dilations: list(int) = [1, 1, 1, 1]"
)
_planar = _Family(4, f"strides: list(int); use_cudnn_on_gpu: bool = True; {_PLANAR}")
_planar.forward("Conv2D", "floating|int32")
_planar.input_transpose("Conv2DBackpropInput", "input_sizes: int32", "floating|int32")
_planar.input_transpose("Conv2DBackpropInputV2", "input: T", "floating|int32")
_planar.filter_transpose("Conv2DBackpropFilter", "filter_sizes: int32")
_planar.filter_transpose("Conv2DBackpropFilterV2", "filter: T")

_depthwise = _Family(4, f"strides: list(int); {_PLANAR}", depthwise=True)
_depthwise.forward("DepthwiseConv2dNative")
_depthwise.input_transpose("DepthwiseConv2dNativeBackpropInput", "input_sizes: int32")
_depthwise.filter_transpose("DepthwiseConv2dNativeBackpropFilter", "filter_sizes: int32")

_SOLID = "strides: list(int); padding: 'SAME'|'VALID'; {}dilations: list(int) = [1, 1, 1, 1, 1]"
_solid = _Family(5, _SOLID.format("data_format: 'NDHWC'|'NCDHW' = 'NDHWC'; "))
_solid.forward("Conv3D")
_solid.input_transpose("Conv3DBackpropInputV2", "input_sizes: Tshape", attrs=f"{_solid.attrs}; Tshape: index = int32")
_solid.input_transpose("Conv3DBackpropInput", "input: T", attrs=_SOLID.format(""))
_solid.filter_transpose("Conv3DBackpropFilterV2", "filter_sizes: int32")
_solid.filter_transpose("Conv3DBackpropFilter", "filter: T", attrs=_SOLID.format(""))


def _general_layout(
    rank: int, strides: Ints, padding: str, explicit_paddings: Ints, data_format: str, dilations: Ints
) -> Layout:
    if rank not in (4, 5):
        raise ShapeError(f"The input must have 2 or 3 spatial dimensions but got {rank - 2}")
    return layout_of(rank, False, strides, padding, explicit_paddings, data_format, dilations or (1,) * rank)


def _general_shape(x: Tensor, filters: Tensor, *, batch_dims: int, groups: int, **attrs: Any) -> Dims:
    if batch_dims < 0 or groups < 1:
        raise ShapeError("Batch dims must be non-negative, and groups positive.")
    if x.dims is None:
        return None
    del attrs["T"]
    inner = (1, *x.dims[batch_dims:])
    dims = _general_layout(len(inner), **attrs).output_dims(inner, filters.dims)
    channels, depth = to_last(inner, attrs["data_format"])[-1], filters.dims and filters.dims[-2]
    if channels and depth and channels != groups * depth:
        raise ShapeError(f"Input depth divided by filter input depth does not match with groups parameter ({groups})")
    return (*x.dims[:batch_dims], *dims[1:])


@op(
    inputs="input: T, filter: T",
    outputs="output: T",
    attrs="T: floating|int32; strides: list(int); padding: 'SAME'|'VALID'|'EXPLICIT';"
    "explicit_paddings: list(int) = []; data_format: 'CHANNELS_FIRST'|'CHANNELS_LAST' = 'CHANNELS_LAST';"
    "dilations: list(int) = []; batch_dims: int = 1; groups: int = 1",
    shape=_general_shape,
    cost=lambda x, filters: math.prod(x.dims) * math.prod(filters.dims[:-2]),
    tensor_float_32=True,
)
def Conv(
    xp: ArrayModule,
    input: Array,
    filter: Array,
    *,
    strides: Sequence[int],
    padding: str,
    explicit_paddings: Sequence[int],
    data_format: str,
    dilations: Sequence[int],
    batch_dims: int,
) -> Array:
    batch, inner = input.shape[:batch_dims], input.shape[batch_dims:]
    layout = _general_layout(
        len(inner) + 1, tuple(strides), padding, tuple(explicit_paddings), data_format, tuple(dilations)
    )
    result = layout.forward(xp, input.reshape(math.prod(batch), *inner), filter)
    return result.reshape(batch + result.shape[1:])
