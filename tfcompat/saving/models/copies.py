"""A SavedModel holds one copy of a distributed variable, so its functions must not use several."""

from typing import Any

from tfcompat.tracing.concrete import ConcreteFunction


def _used_twice(concrete: ConcreteFunction) -> Any:
    distributed = [variable for variable in concrete.variables if hasattr(variable, "_as_one_copy")]
    ids = [id(variable) for variable in distributed]
    return next((variable for variable in distributed if ids.count(id(variable)) > 1), None)


def on_one_copy(function: Any, concrete: ConcreteFunction) -> ConcreteFunction:
    """`concrete`, traced again if it writes every copy of a variable or adds them up."""
    if (variable := _used_twice(concrete)) is None:
        return concrete
    args, kwargs = concrete.structured_input_signature
    with variable._as_one_copy():
        return function.get_concrete_function(*args, **kwargs)  # type: ignore[no-any-return]


def require_one_copy(concrete: ConcreteFunction) -> None:
    if (variable := _used_twice(concrete)) is not None:
        raise ValueError(
            f"The concrete function {concrete.graph.name} uses several replicas' copies of {variable.name}, so it "
            "cannot be saved. Save the tf.function itself, with an input_signature."
        )
