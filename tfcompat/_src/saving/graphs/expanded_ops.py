"""Stored ops that are imported as a few registered ones, which bring their gradients and their XLA kernels along.

Each function takes a node's inputs, and as keywords those of its attributes that matter. It returns the outputs,
or an op if there are none.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from tfcompat._src.autodiff.gradients import gradients
from tfcompat._src.graph import attributes, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.gradient_tools import dims_tensor
from tfcompat._src.graph.operation import Operation
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DType
from tfcompat._src.types.shapes import TensorShape

if TYPE_CHECKING:
    from tfcompat._src.graph.func_graph import FuncGraph
    from tfcompat._src.graph.tensor import Tensor, TensorLike
    from tfcompat._src.protos import messages

Expansion = Callable[..., "Tensor | Sequence[Tensor] | Operation"]
OPS: dict[str, Expansion] = {}

_ACTIVATIONS = ("Relu", "Relu6", "Elu", "Tanh", "Sigmoid", "Softplus")
_ROOT_OF_A_HALF, _ROOT_OF_TWO_OVER_PI = 0.7071067811865476, 0.7978845608028654


def _expands(names: str) -> Callable[[Expansion], Expansion]:
    def register(function: Expansion) -> Expansion:
        OPS.update(dict.fromkeys(names.split(), function))
        return function

    return register


def expand(
    proto: messages.NodeDef, inputs: Sequence[Tensor], function: Callable[[str], FuncGraph]
) -> Sequence[Tensor] | Operation:
    """Adds the ops that stand for the node. A function's name among its attributes is looked up with `function`."""
    expansion = OPS[proto.op]
    parameters = inspect.signature(expansion).parameters
    attrs = {
        name: function(value.func.name) if value.HasField("func") else attributes.attr_from_proto(value)
        for name, value in proto.attr.items()
        if name in parameters and parameters[name].kind is inspect.Parameter.KEYWORD_ONLY
    }
    try:
        outputs = expansion(*inputs, **attrs)
    except (TypeError, ValueError) as error:
        raise ValueError(f"Cannot import the {proto.op} node '{proto.name}': {error}") from None
    return outputs if isinstance(outputs, Sequence | Operation) else [outputs]


# The ops into which TensorFlow's graph optimizer fuses others.


def _finished(
    x: Tensor, args: Sequence[Tensor], fused_ops: Sequence[bytes], data_format: bytes, epsilon: float, alpha: float
) -> Tensor:
    """Applies the ops that follow a product, each taking its operands from `args`."""
    waiting, layout = list(args), "NCHW" if data_format.startswith(b"NC") else "NHWC"
    for name in map(bytes.decode, fused_ops):
        operands = [waiting.pop(0) for _ in waiting[: {"BiasAdd": 1, "Add": 1, "FusedBatchNorm": 4}.get(name, 0)]]
        if name == "BiasAdd":
            x = raw.BiasAdd(x, *operands, data_format=layout)
        elif name == "Add":
            x = raw.AddV2(x, *operands)
        elif name == "FusedBatchNorm":
            x = raw.FusedBatchNormV3(x, *operands, epsilon=epsilon, data_format=data_format, is_training=False)[0]
        elif name == "LeakyRelu":
            x = raw.LeakyRelu(x, alpha=alpha)
        elif name == "GeluExact":
            x = 0.5 * x * (1 + raw.Erf(x * _ROOT_OF_A_HALF))
        elif name == "GeluApproximate":
            x = 0.5 * x * (1 + raw.Tanh(_ROOT_OF_TWO_OVER_PI * (x + 0.044715 * x * x * x)))
        elif name in _ACTIVATIONS:
            x = getattr(raw, name)(x)
        else:
            raise ValueError(f"tfcompat cannot fuse {name}")
    return x


@_expands("_FusedMatMul")
def _(
    a: Tensor,
    b: Tensor,
    *args: Tensor,
    transpose_a: bool = False,
    transpose_b: bool = False,
    fused_ops: Sequence[bytes] = (),
    epsilon: float = 1e-4,
    leakyrelu_alpha: float = 0.2,
) -> Tensor:
    product = raw.MatMul(a, b, transpose_a=transpose_a, transpose_b=transpose_b)
    return _finished(product, args, fused_ops, b"NHWC", epsilon, leakyrelu_alpha)


def _fused_convolution(
    plain: str,
    input: Tensor,
    filter: Tensor,
    *args: Tensor,
    strides: Sequence[int],
    padding: bytes,
    explicit_paddings: Sequence[int] = (),
    padding_list: Sequence[int] = (),
    data_format: bytes | None = None,
    filter_format: bytes = b"HWIO",
    dilations: Sequence[int] | None = None,
    fused_ops: Sequence[bytes] = (),
    epsilon: float = 1e-4,
    leakyrelu_alpha: float = 0.2,
) -> Tensor:
    if filter_format != b"HWIO" or padding_list:
        raise ValueError("tfcompat takes only HWIO filters, and no padding_list")
    more = {"explicit_paddings": explicit_paddings} if explicit_paddings else {}
    convolved = getattr(raw, plain)(
        input, filter, strides=strides, padding=padding, data_format=data_format, dilations=dilations, **more
    )
    return _finished(convolved, args, fused_ops, data_format or b"NHWC", epsilon, leakyrelu_alpha)


for _plain in ("Conv2D", "Conv3D", "DepthwiseConv2dNative"):
    OPS[f"_Fused{_plain}"] = functools.partial(_fused_convolution, _plain)


@_expands("_FusedBatchNormEx")
def _(
    *inputs: Tensor,
    epsilon: float = 1e-4,
    exponential_avg_factor: float = 1.0,
    activation_mode: bytes = b"Identity",
    data_format: bytes = b"NHWC",
    is_training: bool = True,
) -> list[Tensor]:
    y, *statistics = raw.FusedBatchNormV3(
        *inputs[:5],
        epsilon=epsilon,
        exponential_avg_factor=exponential_avg_factor,
        data_format=data_format,
        is_training=is_training,
    )
    steps = [b"Add"] * len(inputs[5:]) + [activation_mode] * (activation_mode != b"Identity")
    return [_finished(y, inputs[5:], steps, data_format, epsilon, 0.2), *statistics]


# Calls, and what only steers TensorFlow's runtime.


def _call(f: FuncGraph, inputs: Sequence[Tensor]) -> list[Tensor]:
    if not f.outputs:
        raise ValueError(f"the function {f.name} gives nothing")
    return list(raw.StatefulPartitionedCall(list(inputs), Tout=[each.dtype for each in f.outputs], f=f))


@_expands("BatchFunction")
def _(*inputs: Tensor, f: FuncGraph) -> list[Tensor]:
    return _call(f, inputs)


@_expands("SymbolicGradient")
def _(*inputs: Tensor, f: FuncGraph) -> list[Tensor]:
    arguments = [raw.Identity(each) for each in inputs[: len(f.inputs)]]
    pairs = [pair for pair in zip(_call(f, arguments), inputs[len(arguments) :]) if not pair[0].dtype.is_integer]
    found = gradients([y for y, _ in pairs], arguments, [grad for _, grad in pairs], unconnected_gradients="zero")
    return [convert(each) for each in found]


@_expands("Copy CopyHost DebugGradientIdentity DebugIdentity DebugIdentityV2 DebugIdentityV3 XlaSharding CheckPinned")
def _(input: Tensor) -> Tensor:
    return input


@_expands("DeviceIndex")
def _(*, device_names: Sequence[bytes]) -> Tensor:
    """Which of a Case's implementations to run: the CPU's, or else the last, which is for any device."""
    return convert([*device_names, b"CPU"].index(b"CPU"))


def _staging_queue(types: Sequence[DType], capacity: int, container: bytes, shared_name: bytes) -> Tensor:
    name = shared_name + b"/staging"
    return raw.FIFOQueueV2(component_types=types, capacity=capacity or -1, container=container, shared_name=name)


def _staging(
    use: Callable[..., Tensor | list[Tensor] | Operation],
    *values: Tensor,
    dtypes: Sequence[DType],
    capacity: int = 0,
    container: bytes = b"",
    shared_name: bytes = b"",
) -> Tensor | list[Tensor] | Operation:
    return use(_staging_queue(dtypes, capacity, container, shared_name), list(values), dtypes)


OPS["Stage"] = functools.partial(_staging, lambda queue, values, _: raw.QueueEnqueueV2(queue, values))
OPS["Unstage"] = functools.partial(_staging, lambda queue, _, types: raw.QueueDequeueV2(queue, component_types=types))
OPS["StageSize"] = functools.partial(_staging, lambda queue, *_: raw.QueueSizeV2(queue))


# Earlier forms of ops, and those of contrib and Addons.


@_expands("AdjustContrast")
def _(images: Tensor, factor: Tensor, least: Tensor, most: Tensor) -> Tensor:
    adjusted = raw.AdjustContrastv2(raw.Cast(images, DstT=dtypes.float32), factor)
    return raw.Maximum(raw.Minimum(adjusted, most), least)


@_expands("ImageProjectiveTransform")
def _(images: Tensor, transforms: Tensor, *, interpolation: bytes) -> Tensor:
    size = raw.Slice(raw.Shape(images), [1], [2])
    return raw.ImageProjectiveTransformV2(images, transforms, size, interpolation=interpolation)


@_expands("QuantizeAndDequantize")
def _(
    input: Tensor,
    *,
    signed_input: bool = True,
    num_bits: int = 8,
    range_given: bool = False,
    input_min: float = 0.0,
    input_max: float = 0.0,
) -> Tensor:
    limits = (convert(limit, input.dtype.base_dtype) for limit in (input_min, input_max))
    return raw.QuantizeAndDequantizeV2(
        input, *limits, signed_input=signed_input, num_bits=num_bits, range_given=range_given
    )


@_expands("TensorListConcat")
def _(handle: Tensor, *, element_dtype: DType, element_shape: TensorShape | None = None) -> list[Tensor]:
    shape, no_lengths = dims_tensor(TensorShape(element_shape).static), convert([], dtypes.int64)
    return list(raw.TensorListConcatV2(handle, shape, no_lengths, element_dtype=element_dtype))


@_expands("TensorListScatter")
def _(tensor: Tensor, indices: Tensor, element_shape: Tensor) -> Tensor:
    return raw.TensorListScatterV2(tensor, indices, element_shape, -1)


@_expands("ToBool")
def to_bool(input: TensorLike, name: str | None = None) -> Tensor:
    """A scalar is true unless it is zero or empty text, and any other tensor unless it has no elements."""
    input = convert(input)
    is_set = raw.Any(raw.Reshape(raw.NotEqual(input, raw.ZerosLike(input)), [-1]), 0)
    return raw.SelectV2(raw.Equal(raw.Rank(input), 0), is_set, raw.Greater(raw.Size(input), 0), name=name)


@_expands("SparseFeatureCrossV2")
def _(
    *inputs: Tensor, N: int, hashed_output: bool, num_buckets: int, hash_key: int, out_type: DType, internal_type: DType
) -> list[Tensor]:
    groups = [list(inputs[:N]), list(inputs[N : 2 * N]), list(inputs[2 * N : 3 * N]), list(inputs[3 * N :])]
    return list(
        raw.SparseCross(
            *groups,
            hashed_output=hashed_output,
            num_buckets=num_buckets,
            hash_key=hash_key,
            out_type=out_type,
            internal_type=internal_type,
        )
    )


def _resampled(data: Tensor, warp: Tensor) -> Tensor:
    """Bilinear samples of each image at (x, y) points, with zeros all round the image."""
    bordered = raw.Pad(data, [[0, 0], [1, 1], [1, 1], [0, 0]])
    last = raw.ReverseV2(raw.Slice(raw.Shape(bordered), [1], [2]), [0]) - 1
    pixels = raw.Reshape(bordered, raw.Pack([raw.Shape(data)[0], -1, raw.Shape(data)[3]]))
    before = raw.Floor(raw.StopGradient(warp))
    fraction, total = warp - before, []
    for corner in ([0, 0], [0, 1], [1, 0], [1, 1]):
        places = raw.Maximum(raw.Minimum(before + 1 + corner, raw.Cast(last, DstT=warp.dtype)), 0)
        x, y = raw.Unpack(raw.Cast(places, DstT=dtypes.int32), num=2, axis=-1)
        across, down = raw.Split(
            -1, raw.SelectV2(convert(list(map(bool, corner))), fraction, 1 - fraction), num_split=2
        )
        total.append(raw.GatherV2(pixels, y * (last[0] + 1) + x, 1, batch_dims=1) * across * down)
    return raw.AddN(total)


_expands("Resampler Addons>Resampler")(_resampled)


@_expands("ResamplerGrad Addons>ResamplerGrad")
def _(data: Tensor, warp: Tensor, grad_output: Tensor) -> list[Tensor]:
    sources = [raw.Identity(data), raw.Identity(warp)]
    return [convert(each) for each in gradients(_resampled(*sources), sources, grad_output)]
