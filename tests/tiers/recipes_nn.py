"""Recipes for the ops of neural networks and images."""

import numpy as np

import tfcompat as tf
from tests.tiers.recipes import recipe, through_gradient
from tfcompat._src.graph import raw

_F = tf.float32

recipe("BiasAdd BiasAddV1")(lambda b, op: op(x := b.ranked(2), b.x(x.shape[-1])))
recipe("BiasAddGrad")(lambda b, op: op(b.ranked(2)))
recipe("Softmax LogSoftmax")(lambda b, op: op(b.ranked()))
recipe("SoftmaxCrossEntropyWithLogits")(lambda b, op: op(x := b.ranked(2, 2), b.between(0, 1, *x.shape)))
recipe("SparseSoftmaxCrossEntropyWithLogits")(lambda b, op: op(x := b.ranked(2, 2), b.indices(x.shape[1], x.shape[0])))
recipe("InTopKV2")(lambda b, op: op(x := b.ranked(2, 2, _F), b.indices(x.shape[1], x.shape[0]), 2))
recipe("InTopK")(lambda b, op: op(x := b.ranked(2, 2, _F), b.indices(x.shape[1], x.shape[0]), k=2))
recipe("LRN")(lambda b, op: op(b.images(), depth_radius=2, alpha=0.01, beta=b.pick(0.5, 0.75, 0.6)))
through_gradient("LRN", "LRNGrad")
recipe("BatchNormWithGlobalNormalization")(
    lambda b, op: op(b.images(2, 3), *(b.x(3) for _ in "mvbg"), variance_epsilon=1e-3, scale_after_normalization=True)
)


@recipe("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3")
def _(b, op):
    vectors = [b.between(0.1, 2, 3, dtype=_F) for _ in range(4)]
    return op(b.images(2, 3), *vectors, is_training=b.flag(), exponential_avg_factor=b.pick(1, 0.1))[:3]


for _version in ("", "V2", "V3"):
    through_gradient(f"FusedBatchNorm{_version}", f"FusedBatchNormGrad{_version}")


def _window(b, spatial, most=3):
    return [1, *[b.upto(most)] * spatial, 1]


def _sliding(b, spatial):
    return {"strides": _window(b, spatial, 2), "padding": b.pick("SAME", "VALID")}


def _convolved(b, op, spatial):
    """An input, a filter and the attributes of a convolution."""
    x = b.images(spatial)
    return x, b.x(*[b.upto(3)] * spatial, x.shape[-1], b.upto(3)), _sliding(b, spatial)


@recipe("Conv2D Conv3D Conv DepthwiseConv2dNative")
def _(b, op):
    x, filters, attrs = _convolved(b, op, 3 if op.name == "Conv3D" else 2)
    return op(x, filters, **attrs)


through_gradient("Conv2D", "Conv2DBackpropInput Conv2DBackpropFilter")
through_gradient("Conv3D", "Conv3DBackpropInputV2 Conv3DBackpropFilterV2")
through_gradient("DepthwiseConv2dNative", "DepthwiseConv2dNativeBackpropInput DepthwiseConv2dNativeBackpropFilter")


@recipe("Conv2DBackpropInputV2 Conv2DBackpropFilterV2 Conv3DBackpropInput Conv3DBackpropFilter")
def _(b, op):
    x, filters, attrs = _convolved(b, op, int(op.name[4]))
    return op(x, filters, b.x(*getattr(raw, op.name[:6])(x, filters, **attrs).shape), **attrs)


@recipe("FusedPadConv2D FusedResizeAndPadConv2D")
def _(b, op):
    x, filters, attrs = _convolved(b, op, 2)
    size = [[6, 9]] if "Resize" in op.name else []
    return op(x, *size, [[0, 0], [1, 1], [1, 2], [0, 0]], filters, mode="REFLECT", **attrs)


@recipe("MaxPool AvgPool MaxPool3D AvgPool3D MaxPoolWithArgmax")
def _(b, op):
    spatial = 3 if "3D" in op.name else 2
    return op(b.images(spatial), ksize=_window(b, spatial, 6 if b.is_large else 3), **_sliding(b, spatial))


recipe("MaxPoolV2")(lambda b, op: op(b.images(), _window(b, 2), _window(b, 2, 2), padding=b.pick("SAME", "VALID")))
for _pool in ("MaxPool", "AvgPool", "MaxPool3D", "AvgPool3D"):
    through_gradient(_pool, f"{_pool}Grad")
through_gradient("MaxPoolV2", "MaxPoolGradV2")
through_gradient("MaxPoolWithArgmax", "MaxPoolGradWithArgmax")


@recipe("MaxPoolGradGrad MaxPoolGradGradV2 MaxPool3DGradGrad MaxPoolGradGradWithArgmax")
def _(b, op):
    b.choose_dtype([tf.float32, tf.float16])
    spatial = 3 if "3D" in op.name else 2
    x, attrs = b.images(spatial), {"ksize": _window(b, spatial), **_sliding(b, spatial)}
    if op.name.endswith("Argmax"):
        return op(x, b.x(*x.shape), raw.MaxPoolWithArgmax(x, **attrs)[1], **attrs)
    return op(x, (raw.MaxPool3D if spatial == 3 else raw.MaxPool)(x, **attrs), b.x(*x.shape), **attrs)


recipe("Dilation2D")(lambda b, op: op(b.images(2, 2), b.x(2, 3, 2), rates=_window(b, 2, 2), **_sliding(b, 2)))
through_gradient("Dilation2D", "Dilation2DBackpropInput Dilation2DBackpropFilter")
recipe("ExtractImagePatches")(lambda b, op: op(b.images(), ksizes=_window(b, 2), rates=[1] * 4, **_sliding(b, 2)))
recipe("ExtractVolumePatches")(lambda b, op: op(b.images(3), ksizes=_window(b, 3, 2), **_sliding(b, 3)))


def _colours(b):
    return b.feed(b.rng.integers(0, 6, (2, 5, 4, 3)) / 5) if b.flag() else b.between(0, 1, 2, 5, 4, 3)


recipe("RGBToHSV HSVToRGB")(lambda b, op: op(_colours(b)))
recipe("AdjustHue AdjustSaturation")(lambda b, op: op(_colours(b), b.between(-1, 1, dtype=_F)))
recipe("AdjustContrastv2")(lambda b, op: op(b.images(), b.between(0, 3, dtype=_F)))


def _size(b):
    return [b.upto(15), b.upto(15)]


@recipe("ResizeBilinear ResizeBicubic ResizeArea ResizeNearestNeighbor")
def _(b, op):
    choices = [{}, {"align_corners": True}] + [{"half_pixel_centers": True}] * (op.name != "ResizeArea")
    return op(b.images(), _size(b), **b.pick(*choices))


for _kind in ("Bilinear", "Bicubic", "NearestNeighbor"):
    through_gradient(f"Resize{_kind}", f"Resize{_kind}Grad")
recipe("ScaleAndTranslate")(
    lambda b, op: op(b.images(), _size(b), [0.7, 1.6], [0.5, -1.0], kernel_type=b.pick("lanczos3", "box", "triangle"))
)
through_gradient("ScaleAndTranslate", "ScaleAndTranslateGrad")


@recipe("CropAndResize")
def _(b, op):
    x, boxes = b.images(), b.feed(b.rng.integers(-1, 12, (3, 4)) / 10, _F)
    return op(x, boxes, b.indices(x.shape[0], 3), _size(b), method=b.pick("bilinear", "bilinear", "nearest"))


through_gradient("CropAndResize", "CropAndResizeGradImage CropAndResizeGradBoxes")


@recipe("ImageProjectiveTransformV2 ImageProjectiveTransformV3")
def _(b, op):
    b.choose_dtype(op.attrs["dtype"].allowed)
    transform = np.array([[1, 0, 0, 0, 1, 0, 0, 0]]) + b.rng.integers(-5, 6, 8) / np.repeat([10, 100], [6, 2])
    fill = [b.x(dtype=_F)] if op.name.endswith("V3") else []
    attrs = {"interpolation": b.pick("NEAREST", "BILINEAR"), "fill_mode": b.pick("CONSTANT", "REFLECT", "WRAP")}
    return op(b.images(), b.feed(transform, _F), _size(b), *fill, **attrs)


def _moderate(b, *shapes):
    return [b.between(-1, 1, *shape) for shape in shapes]


_LSTM_SHAPES = [(2, 3), (2, 3), (7, 12), (3,), (3,), (3,), (12,)]
recipe("LSTMBlockCell")(lambda b, op: op(*_moderate(b, (2, 4), *_LSTM_SHAPES), use_peephole=b.flag()))
recipe("BlockLSTM BlockLSTMV2")(
    lambda b, op: op(
        b.upto(3), *_moderate(b, (3, 2, 4), *_LSTM_SHAPES), use_peephole=b.flag(), cell_clip=b.pick(0, 0.5)
    )
)
recipe("GRUBlockCell")(lambda b, op: op(*_moderate(b, (2, 4), (2, 3), (7, 6), (7, 3), (6,), (3,))))
for _cell in ("LSTMBlockCell", "BlockLSTM", "GRUBlockCell"):
    through_gradient(_cell, f"{_cell}Grad")
through_gradient("BlockLSTMV2", "BlockLSTMGradV2")
recipe("CudnnRNNParamsToCanonical")(lambda b, op: op(1, 2, 3, b.x(14), num_params=2, rnn_mode="rnn_relu")[0])
recipe("CudnnRNNParamsToCanonicalV2")(
    lambda b, op: op(1, 2, 3, b.x(14), num_params_weights=2, num_params_biases=2, rnn_mode="rnn_relu")[0]
)
recipe("CudnnRNNCanonicalToParams CudnnRNNCanonicalToParamsV2")(
    lambda b, op: op(1, 2, 3, [b.x(2, 3), b.x(2, 2)], [b.x(2), b.x(2)], rnn_mode="rnn_relu")
)
