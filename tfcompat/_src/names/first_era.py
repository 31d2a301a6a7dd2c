"""What a name stands for in the 1.15 dialect, where 1.15's object differs in what programs can see of it."""

import functools
import inspect
from collections.abc import Callable

# Parameters that 1.15 lacks, which would shift its positional ones or fail a library's check of the signature.
_LATER_PARAMETERS = {
    "adjust_jpeg_quality": "dct_method",
    "fill": "layout",
    "matmul": "output_type grad_a grad_b",
    "numpy_function": "stateful",
    "ones": "layout",
    "ones_like": "layout",
    "scatter_nd": "bad_indices_policy",
    "tensor_scatter_nd_add": "bad_indices_policy",
    "tensor_scatter_nd_sub": "bad_indices_policy",
    "top_k": "index_type",
    "zeros": "layout",
    "zeros_like": "layout",
}
_INT32_BY_DEFAULT = {"shape": "out_type", "size": "out_type"}  # now None, which means the same
DIFFERING = {*_LATER_PARAMETERS, *_INT32_BY_DEFAULT, "Tensor"}


@functools.cache
def counterpart(name: str, value: Callable[..., object]) -> Callable[..., object]:
    """1.15's form of `value`, whose own name is one of `DIFFERING`."""
    from tfcompat._src.graph import tensor
    from tfcompat._src.types import dtypes

    if name == "Tensor":
        return tensor.TensorV1 if value is tensor.Tensor else value
    signature = inspect.signature(value)
    kept = [
        each.replace(default=dtypes.int32) if key == _INT32_BY_DEFAULT.get(name) else each
        for key, each in signature.parameters.items()
        if key not in _LATER_PARAMETERS.get(name, "").split()
    ]
    if kept == list(signature.parameters.values()):
        return value
    names = [each.name for each in kept]
    unmoved = next((i for i, (old, new) in enumerate(zip(names, signature.parameters)) if old != new), len(names))

    @functools.wraps(value)
    def call(*args: object, **kwargs: object) -> object:
        if not unmoved < len(args) <= len(names):
            return value(*args, **kwargs)
        return value(*args[:unmoved], **dict(zip(names[unmoved:], args[unmoved:])), **kwargs)

    vars(call)["__signature__"] = signature.replace(parameters=kept)
    return call
