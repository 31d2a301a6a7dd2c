"""A Keras 2 model as a `tf.function`, in the form that converters get from `tensorflow.python.keras`."""

from collections.abc import Sequence
from typing import Any

from tfcompat._src.composites.type_spec import TypeSpec
from tfcompat._src.functions.function import Function
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types import nest


def trace_model_call(model: Any, input_signature: Sequence[nest.Nest[TypeSpec]] | None = None) -> Function:
    """A function from the model's inputs to its outputs by name, in inference. tf-keras's own gives a trace instead."""
    specs = input_signature or getattr(model.call, "input_signature", None)
    if specs is None:
        if (seen := model._get_save_spec(dynamic_batch=True)) is None:
            raise ValueError(
                f"Model {model} cannot be traced because the input shapes have not been set: call it first."
            )
        specs = seen if isinstance(seen, list | tuple) and len(seen) == 1 else [seen]

    def infer(*args: object) -> dict[str, Tensor]:
        outputs = model(args[0] if len(args) == 1 else list(args), training=False)
        if (names := model.output_names) is None:
            from tf_keras.src.engine.compile_utils import create_pseudo_output_names

            names = create_pseudo_output_names(outputs)
        return dict(zip(names, nest.flatten(outputs)))

    return Function(infer, "_wrapped_model", specs)
