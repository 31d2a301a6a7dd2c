"""What an initializer is told about one part of a partitioned variable."""

from collections.abc import Sequence

from tfcompat._src.types.shapes import TensorShape


def _require_sequence(name: str, value: object) -> None:
    if not isinstance(value, (list, tuple, TensorShape)):
        raise TypeError(f"`{name}` must be a sequence (like tuple or list) instead of {type(value).__name__}")


class PartitionInfo:
    """Tells an initializer where its part lies in the whole variable."""

    def __init__(self, full_shape: Sequence[int], var_offset: Sequence[int]) -> None:
        _require_sequence("full_shape", full_shape)
        _require_sequence("var_offset", var_offset)
        if len(var_offset) != len(full_shape) or any(not 0 <= at < size for at, size in zip(var_offset, full_shape)):
            raise ValueError(f"Expected an offset inside the shape {full_shape}, but got {var_offset}.")
        self.full_shape = self._full_shape = full_shape
        self.var_offset = self._var_offset = var_offset

    def single_slice_dim(self, shape: Sequence[int]) -> int | None:
        """The axis along which a part of this shape is cut; None if it is the whole."""
        _require_sequence("shape", shape)
        fits = (at + size <= whole for at, size, whole in zip(self.var_offset, shape, self.full_shape))
        if len(shape) != len(self.full_shape) or not all(fits):
            raise ValueError(f"A part of shape {shape} at {self.var_offset} does not fit in {self.full_shape}.")
        cut = [axis for axis, (size, whole) in enumerate(zip(shape, self.full_shape)) if size != whole]
        if len(cut) > 1:
            raise ValueError(f"Cannot use single_slice_dim() with shape={shape} and full_shape={self.full_shape}.")
        return cut[0] if cut else None

    def single_offset(self, shape: Sequence[int]) -> int:
        axis = self.single_slice_dim(shape)
        return 0 if axis is None else self.var_offset[axis]
