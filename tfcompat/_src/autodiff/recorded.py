"""What a tape keeps of an eager op, so that one gradient function serves it and a graph's node."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from tfcompat._src.graph.binding import Binding
from tfcompat._src.graph.gradient_tools import Grads
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.tensor import Tensor


class Recorded:
    """An op that ran eagerly, as gradient functions see it. With no binding, it is a custom function."""

    __slots__ = ("binding", "custom_gradient", "inputs", "outputs", "type", "wanted")
    gradient_name = None
    device, colocated_with = "", ()
    wanted: Sequence[bool] | None

    def __init__(
        self,
        binding: Binding | None,
        inputs: Sequence[Tensor],
        outputs: Sequence[Tensor],
        custom_gradient: Callable[..., Grads] | None = None,
    ) -> None:
        self.binding, self.inputs, self.outputs, self.custom_gradient = binding, inputs, outputs, custom_gradient
        self.type = binding.op.name if binding else "CustomGradient"
        self.wanted = None

    @property
    def name(self) -> str:
        return self.type

    @property
    def attrs(self) -> dict[str, Any]:
        assert self.binding is not None
        return self.binding.attrs

    def get_attr(self, name: str) -> Any:
        assert self.binding is not None
        return self.binding.get_attr(name)

    def needs(self, index: int) -> bool:
        return self.wanted is None or self.wanted[index]


Node: TypeAlias = Operation | Recorded
