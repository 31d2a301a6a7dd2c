"""Rewrites Keras 1's arguments as Keras 2's, also in a program's own classes, through `keras.legacy.interfaces`."""

import functools
from collections.abc import Callable

from tfcompat._src.keras_bridge import selection
from tfcompat._src.keras_bridge.standalone_era import spellings
from tfcompat._src.process.keras_patches import Arguments, Named, Positional

_Method = Callable[..., object]
_Rewrite = Callable[[object, Positional, Named], Arguments]

_VALUES: dict[str, dict[object, object]] = {
    "dim_ordering": {"tf": "channels_last", "th": "channels_first", "default": None},
    "consume_less": {"cpu": 1, "mem": 1, "gpu": 2},
}


def renamed(names: dict[str, str], owner: object, args: Positional, kwargs: Named) -> Arguments:
    """Gives each old keyword's value to the keywords that `names` has for it."""
    for old in names.keys() & kwargs.keys():
        value = kwargs.pop(old)
        if old == "mode" and value != 0:
            raise TypeError(f"`BatchNormalization(mode={value})` has not existed since Keras 1.")
        value = True if old == "forget_bias_init" else _VALUES[old][value] if old in _VALUES else value
        for new in filter(None, names[old].split(",")):
            if new in kwargs:
                raise TypeError(f"`{old}` is the old name of `{new}`. Give only one of them.")
            kwargs[new] = value
    return args, kwargs


def with_one_kernel_size(name: str, layer: object, args: Positional, kwargs: Named) -> Arguments:
    """`Conv2D(32, 3, 3)` has a 3 by 3 kernel in standalone Keras, and a stride of 3 in `tf.keras`."""
    axes = spellings.KERNEL_AXES[name]
    sizes = [*args[1:], *(kwargs[axis] for axis in axes if axis in kwargs)]
    if name == "Conv2DTranspose" and len(sizes) == 3 and isinstance(sizes[2], tuple):
        sizes.pop()  # the output's shape
    if len(sizes) != len(axes) or not all(isinstance(size, int) for size in sizes):
        return args, kwargs
    if kwargs.keys() & {*axes, *spellings.OF_LAYERS[name]} or (
        not kwargs.keys() & {"padding", "strides", "data_format"} and selection.is_for_standalone()
    ):
        return args[:1], {key: value for key, value in kwargs.items() if key not in axes} | {"kernel_size": sizes}
    return args, kwargs


def with_input_shape(layer: object, args: Positional, kwargs: Named) -> Arguments:
    """`input_dim` and `input_length` gave the shape of a sequence."""
    if "input_dim" in kwargs:
        kwargs["input_shape"] = kwargs.pop("input_length", None), kwargs.pop("input_dim")
    return args, kwargs


def counting_batches(model: object, args: Positional, kwargs: Named) -> Arguments:
    """An epoch's length was given in samples."""
    if "samples_per_epoch" in kwargs:
        kwargs["samples_per_epoch"] //= getattr(args[0] if args else kwargs.get("generator"), "batch_size", 1)
    return args, kwargs


def shape_second(layer: object, args: Positional, kwargs: Named) -> Arguments:
    """`add_weight` took the shape first."""
    if not args or not isinstance(args[0], (tuple, list)):
        return args, kwargs
    return (), dict(zip(("shape", "name"), args, strict=len(args) > 1)) | kwargs


def _decorator(*rewrites: _Rewrite) -> Callable[[_Method], _Method]:
    def decorate(method: _Method) -> _Method:
        """Lets a method take Keras 1's arguments too."""

        @functools.wraps(method)
        def rewriting(self: object, *args: object, **kwargs: object) -> object:
            arguments: Arguments = args, kwargs
            for rewrite in rewrites:
                arguments = rewrite(self, *arguments)
            return method(self, *arguments[0], **arguments[1])

        return rewriting

    return decorate


def _like_layer(name: str) -> Callable[[_Method], _Method]:
    rewrites: list[_Rewrite] = [functools.partial(renamed, spellings.OF_LAYERS.get(name, {}))]
    if name in spellings.KERNEL_AXES:
        rewrites.insert(0, functools.partial(with_one_kernel_size, name))
    if name in ("Conv1D", "LSTM"):
        rewrites.append(with_input_shape)
    return _decorator(*rewrites)


_OF_GENERATORS = spellings.OF_METHODS["fit_generator"] | spellings.OF_METHODS["predict_generator"]
DECORATORS = {
    **{name: _like_layer(layer) for name, layer in spellings.LAYER_DECORATORS.items()},
    "legacy_add_weight_support": _decorator(shape_second),
    "legacy_generator_methods_support": _decorator(counting_batches, functools.partial(renamed, _OF_GENERATORS)),
    "legacy_model_constructor_support": _decorator(functools.partial(renamed, spellings.OF_MODEL)),
}
