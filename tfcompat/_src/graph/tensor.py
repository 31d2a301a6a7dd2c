"""Tensors: a value in hand (eager), or an output of a graph's operation (symbolic)."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, Protocol, TypeAlias, cast

import numpy as np

from tfcompat._src.graph.context import get_default_session, state
from tfcompat._src.process import accelerators
from tfcompat._src.types import dtypes, errors, switches
from tfcompat._src.types.arrays import Array, Dims, Opaque, Shape, Sizes, to_host
from tfcompat._src.types.dtypes import DType, DTypeLike
from tfcompat._src.types.literals import to_array
from tfcompat._src.types.shapes import ShapeLike, TensorShape
from tfcompat._src.util.aliases import alias
from tfcompat._src.util.slots import Slot

if TYPE_CHECKING:
    from tfcompat._src.graph.context import Runner
    from tfcompat._src.graph.graph import Graph
    from tfcompat._src.graph.operation import Operation
    from tfcompat._src.types.cell import Handle

DEFAULT_DEVICE = "/job:localhost/replica:0/task:0/device:CPU:0"
_BINARY = "add sub mul truediv div floordiv mod pow matmul and or xor"
_OPERATOR_NAMES = [f"__{side}{name}__" for name in _BINARY.split() for side in ("", "r")]
_OPERATOR_NAMES += [f"__{name}__" for name in ("lt", "le", "gt", "ge", "eq", "ne", "neg", "abs", "invert")]

operator_named: Slot[Callable[[str], Callable[..., object]]] = Slot("operator_named")
getitem: Slot[Callable[..., Tensor]] = Slot("getitem")  # (tensor or variable, key)


class TensorOperators:
    """TensorFlow's operators, for tensors and variables. `ops.math.operators` supplies them on first use."""

    __slots__ = ()
    __array_priority__ = 100
    _is_nest_leaf = True

    def __getitem__(self, key: object) -> Tensor:
        return getitem.call(self, key)

    def ref(self) -> Reference:
        """A hashable stand-in, to use as a key or in a set. `deref()` gives this object back."""
        return Reference(self)

    experimental_ref = ref

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

        def __add__(self, other: TensorLike) -> Tensor: ...
        def __neg__(self) -> Tensor: ...

        __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __add__
        __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = __pow__ = __rpow__ = __matmul__ = __rmatmul__ = __add__
        __and__ = __rand__ = __or__ = __ror__ = __xor__ = __rxor__ = __lt__ = __le__ = __gt__ = __ge__ = __add__
        __abs__ = __invert__ = __neg__


class SupportsArray(Protocol):
    """An array or a scalar of NumPy, JAX or another library."""

    def __array__(self) -> np.ndarray: ...


class Slices(Protocol):
    """An IndexedSlices, as the layers below its class see it."""

    @property
    def values(self) -> Tensor: ...
    @property
    def indices(self) -> Tensor: ...
    @property
    def dense_shape(self) -> Tensor | None: ...
    @property
    def dtype(self) -> DType: ...


# What `convert_to_tensor` takes.
TensorLike: TypeAlias = (
    TensorOperators | Slices | SupportsArray | TensorShape | complex | str | bytes | Sequence["TensorLike"]
)
Feeds: TypeAlias = Mapping[Any, object]  # keyed by tensors, their names, or tuples of those


def _install_operators_then_call(name: str) -> Callable[..., object]:
    def first_use(*operands: object) -> object:
        for each in _OPERATOR_NAMES:
            if vars(TensorOperators)[each].__code__ is first_use.__code__:  # another class may have copied this one
                setattr(TensorOperators, each, operator_named.call(each))
        return operator_named.call(name)(*operands)

    return first_use


for _name in _OPERATOR_NAMES:
    setattr(TensorOperators, _name, _install_operators_then_call(_name))


class Reference:
    """A hashable stand-in for a tensor or variable, equal only to another for the same object."""

    __slots__ = ("__weakref__", "_wrapped")

    def __init__(self, wrapped: object) -> None:
        self._wrapped = wrapped

    def deref(self) -> Any:
        return self._wrapped

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reference) and other._wrapped is self._wrapped

    def __lt__(self, other: Reference) -> bool:
        return id(self._wrapped) < id(other._wrapped)

    def __hash__(self) -> int:
        return id(self._wrapped)

    def __repr__(self) -> str:
        return f"<Reference wrapping {self._wrapped!r}>"


class Tensor(TensorOperators):
    """A multidimensional array of one dtype.

    `dims` is the static shape as a plain tuple of int or None (None for an unknown rank), whatever the
    dialect. `owner` is a weak reference to the variable whose handle this is.
    """

    __slots__ = ("__dict__", "__weakref__", "dims", "dtype")
    dims: Dims
    dtype: DType
    owner: Callable[[], Any] | None = None
    captured: Tensor | None = None
    OVERLOADABLE_OPERATORS = frozenset((*_OPERATOR_NAMES, "__getitem__"))

    if TYPE_CHECKING:  # an eager tensor refuses the first five
        op: Operation
        value_index: int

        @property
        def graph(self) -> Graph: ...
        @property
        def name(self) -> str: ...
        def consumers(self) -> list[Operation]: ...
        @property
        def device(self) -> str: ...
        def set_shape(self, shape: ShapeLike) -> None: ...

    @property
    def shape(self) -> TensorShape:
        return TensorShape.of(self.dims)

    def get_shape(self) -> TensorShape:
        return self.shape

    @property
    def ndim(self) -> int | None:
        return None if self.dims is None else len(self.dims)

    def _shape_tuple(self) -> Dims:
        return self.dims

    def _shape_as_list(self) -> list[int | None] | None:
        return None if self.dims is None else list(self.dims)

    def _rank(self) -> int | None:
        return self.ndim

    _op, _dtype, _shape, _value_index = alias("op"), alias("dtype"), alias("shape"), alias("value_index")
    _id = property(id)

    @staticmethod
    def _override_operator(operator: str, func: Callable[..., object]) -> None:
        if operator not in Tensor.OVERLOADABLE_OPERATORS:
            raise ValueError(f"Overriding {operator} is disallowed")
        setattr(Tensor, operator, func)

    def __hash__(self) -> int:
        if switches.tensor_equality and (isinstance(self, EagerTensor) or self.graph.outer_is_eager):
            raise TypeError("Tensor is unhashable. Instead, use tensor.ref() as the key.")
        return id(self)

    def _disallow(self, task: str) -> NoReturn:
        raise errors.OperatorNotAllowedInGraphError(
            f"{task} is not allowed in Graph execution. Use Eager execution or decorate this function "
            "with @tf.function, whose AutoGraph converts Python control flow."
        )

    def __bool__(self) -> bool:
        self._disallow("Using a symbolic `tf.Tensor` as a Python `bool`")

    def __nonzero__(self) -> bool:
        return bool(self)

    def __iter__(self) -> Iterator[Tensor]:
        if self.dims is None:
            raise TypeError("Cannot iterate over a tensor with unknown shape.")
        if not self.dims:
            raise TypeError("Cannot iterate over a scalar tensor.")
        if self.dims[0] is None:
            raise TypeError("Cannot iterate over a tensor with unknown first dimension.")
        return (self[i] for i in range(self.dims[0]))

    def __tf_tensor__(self, dtype: DTypeLike | None = None, name: str | None = None) -> Tensor:
        if dtype is not None and not dtypes.as_dtype(dtype).is_compatible_with(self.dtype):
            raise ValueError(
                f"Tensor conversion requested dtype {dtypes.as_dtype(dtype).name} "
                f"for Tensor with dtype {self.dtype.name}: {self!r}"
            )
        return self


_MAY_ACCELERATE = accelerators.may_have_any()

# The name of the device that holds a value, or for None of the default device. Without accelerators it needs no JAX.
device_of_value: Slot[Callable[[Array | Opaque | None], str]] = Slot(
    "device_of_value", None if _MAY_ACCELERATE else lambda _: DEFAULT_DEVICE
)


class _DeviceOfValue:
    """Where a tensor's value is. One that is made in a `tf.device` block gets an attribute that hides this."""

    def __get__(self, tensor: EagerTensor | None, _: type) -> str:
        return DEFAULT_DEVICE if tensor is None else device_of_value.call(tensor.array)


class EagerTensor(Tensor):
    """An immutable value: a NumPy array, a JAX array, or an opaque resource or variant."""

    __slots__ = ("array",)
    array: Any  # an array, or an Opaque for the dtypes resource and variant
    dims: Shape
    device = cast(str, _DeviceOfValue())

    def __init__(self, array: Array | Opaque | np.generic, dtype: DType, device: str | None = None) -> None:
        """Takes `array` as it is. With a `device`, as TensorFlow's constructor has, it converts any value."""
        if device is not None:
            array, dtype = to_array(array, None if dtype is None else dtypes.as_dtype(dtype), eager=True)
            if device:
                self.device = device
        self.array, self.dtype, self.dims = array, dtype, array.shape

    def _made_under(self, device: str) -> None:
        """Notes the open `tf.device` block, unless it names an accelerator and the work fell back to the CPU.

        A resource keeps the name, by which a strategy tells its replicas' copies apart.
        """
        if _MAY_ACCELERATE or "CPU" in device or self.dtype is dtypes.resource:
            self.device = device

    @property
    def backing_device(self) -> str:
        return self.device

    @property
    def handle_data(self) -> Handle | None:
        return getattr(self.array, "handle_data", None)

    def host_array(self) -> np.ndarray[Any, Any]:
        """The value as a NumPy array that must not be changed."""
        if isinstance(self.array, Opaque):
            raise errors.InvalidArgumentError(
                None, None, f"Cannot convert a Tensor of dtype {self.dtype.name} to a NumPy array."
            )
        return to_host.call(self.array)

    def numpy(self) -> Any:
        """A copy of the value as a NumPy array, or for a scalar a NumPy number or bytes."""
        array = self.host_array()
        return array.copy() if array.ndim else array[()]

    def _numpy(self) -> Any:
        """As `numpy`, but an array is a read-only view."""
        array = self.__array__()
        return array if array.ndim else array[()]

    def __array__(self, dtype: np.dtype | None = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        """A read-only view, unless a copy is asked for or needed."""
        array = self.host_array()
        if copy or (dtype is not None and dtype != array.dtype):
            return np.array(array, dtype, copy=copy)
        view = array.view()
        view.flags.writeable = False
        return view

    def __buffer__(self, flags: int) -> memoryview:
        return self.__array__(copy=False).data

    def __dlpack__(self, **options: Any) -> object:
        array, dtype = self.array, self.dtype
        if not (dtype.is_numeric or dtype.is_bool):
            raise BufferError(f"A tensor of dtype {dtype.name} is not supported by dlpack.")
        if isinstance(array, (np.ndarray, np.generic)):
            if array.dtype.type.__module__ != "numpy":  # NumPy cannot describe bfloat16
                import jax.numpy as jnp

                return jnp.array(array).__dlpack__(**options)
            # Only DLPack 1 can mark memory as read-only.
            may_share = array.flags.c_contiguous and (options.get("max_version") or (0,))[0] >= 1
            array = self.__array__() if may_share else np.array(array, order="C")
        return array.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (np.empty(0) if isinstance(self.array, np.generic) else self.array).__dlpack_device__()

    def set_shape(self, shape: ShapeLike) -> None:
        if not self.shape.is_compatible_with(shape):
            raise ValueError(f"Tensor's shape {self.shape} is not compatible with supplied shape {shape}.")

    def __len__(self) -> int:
        if not self.dims:
            raise TypeError("Scalar tensor has no `len()`")
        return self.dims[0]

    def _only_element(self) -> Any:
        array = self.host_array()
        if array.size != 1:
            raise TypeError("only length-1 arrays can be converted to Python scalars")
        return array.reshape(())[()]

    def __bool__(self) -> bool:
        return bool(self.host_array())

    def __int__(self) -> int:
        return int(self._only_element())

    def __float__(self) -> float:
        return float(self._only_element())

    def __complex__(self) -> complex:
        return complex(self._only_element())

    def __index__(self) -> int:
        return self.host_array().__index__()

    def __format__(self, spec: str) -> str:
        return repr(self.array) if isinstance(self.array, Opaque) else format(self.host_array()[()], spec)

    def __copy__(self) -> EagerTensor:
        return self

    def __deepcopy__(self, memo: object) -> EagerTensor:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return EagerTensor, (self.host_array(), self.dtype)

    def __str__(self) -> str:
        text = repr(self.array) if isinstance(self.array, Opaque) else str(self.numpy())
        return f"tf.Tensor({_own_line(text)}, shape={self.shape}, dtype={self.dtype.name})"

    def __repr__(self) -> str:
        if isinstance(self.array, Opaque):
            text = f"value={self.array!r}"
        else:
            text = f"numpy={numpy_text(self, is_repr=True)}"
        return f"<tf.Tensor: shape={self.shape}, dtype={self.dtype.name}, {text}>"

    def eval(self, feed_dict: Feeds | None = None, session: Runner | None = None) -> NoReturn:
        raise NotImplementedError(
            "eval is not supported when eager execution is enabled, is .numpy() what you're looking for?"
        )


def _own_line(text: str) -> str:
    return f"\n{text}" if "\n" in text else text


def _graph_only(name: str) -> property:
    def refuse(self: Tensor) -> None:
        raise AttributeError(f"Tensor.{name} is undefined when eager execution is enabled.")

    return property(refuse)


for _name in ("op", "graph", "name", "value_index", "consumers"):
    setattr(EagerTensor, _name, _graph_only(_name))


class SymbolicTensor(Tensor):
    """One output of an Operation. `captured` is the outer tensor that a function's placeholder stands for.

    If it stands for a variable that is an argument, `traced_for` is a weak reference to that of the first call.
    """

    __slots__ = ("op", "value_index")
    handle_data: Handle | None = None
    traced_for: Callable[[], Any] | None = None

    def __init__(self, op: Operation, value_index: int, dtype: DType) -> None:
        self.op, self.value_index, self.dtype, self.dims = op, value_index, dtype, None

    @property
    def shape(self) -> TensorShape:
        shape = TensorShape.of(self.dims)
        shape._owner = self
        return shape

    @property
    def graph(self) -> Graph:
        return self.op.graph

    @property
    def name(self) -> str:
        return f"{self.op.name}:{self.value_index}"

    @property
    def device(self) -> str:
        return self.op.device

    def consumers(self) -> list[Operation]:
        """The operations that take this tensor, once for each time that they do."""
        return [node for node in self.op.users for tensor in node.inputs if tensor is self]

    def set_shape(self, shape: ShapeLike) -> None:
        """Adds to the static shape; ValueError if the two disagree. Nothing checks it when the graph runs."""
        given = TensorShape(shape)
        if not self.shape.is_compatible_with(given):
            raise ValueError(_shape_conflict(self.dims or (), given.static or ()))
        self.dims = self.shape.merge_with(given).static

    def eval(self, feed_dict: Feeds | None = None, session: Runner | None = None) -> Any:
        """The value, computed by the given or the default session."""
        return session_for(self.graph, session, "evaluate tensor using `eval()`").run(self, feed_dict)

    def __iter__(self) -> Iterator[Tensor]:
        if not self.dims or self.dims[0] is None:
            if self.graph.outer_is_eager or switches.tf2:
                self._disallow("Iterating over a symbolic `tf.Tensor`")
        return super().__iter__()

    def __len__(self) -> int:
        raise TypeError(
            f"len is not well defined for a symbolic Tensor ({self.name}). "
            "Please call `x.shape` rather than `len(x)` for shape information."
        )

    def __array__(self, dtype: np.dtype | None = None, copy: bool | None = None) -> NoReturn:
        raise NotImplementedError(
            f"Cannot convert a symbolic tf.Tensor ({self.name}) to a numpy array. "
            "A NumPy function was probably called on a tensor while a graph was being built."
        )

    def _as_node_def_input(self) -> str:
        return self.name if self.value_index else self.op.name

    def __copy__(self) -> SymbolicTensor:
        return self

    def __str__(self) -> str:
        shape = "" if self.dims is None else f", shape={self.shape}"
        device = f", device={self.device}" if self.device else ""
        return f'Tensor("{self.name}"{shape}, dtype={self.dtype.name}{device})'

    def __repr__(self) -> str:
        return f"<tf.Tensor '{self.name}' shape={self.shape} dtype={self.dtype.name}>"


def numpy_text(tensor: EagerTensor, is_repr: bool = False) -> str:
    """A tensor's value, as its `str` or its `repr` shows it."""
    value = tensor.numpy()
    return _own_line(repr(value) if is_repr and not isinstance(value, np.generic) else str(value))


class _StandsForTensor(type):
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, Tensor) if cls is TensorV1 else super().__instancecheck__(value)

    def __subclasscheck__(cls, kind: type) -> bool:
        return issubclass(kind, Tensor) if cls is TensorV1 else super().__subclasscheck__(kind)


class TensorV1(SymbolicTensor, metaclass=_StandsForTensor):
    """1.15's `tf.Tensor`: the exact type of a graph's tensors, of which eager ones count as instances too."""

    __slots__ = ()


TensorV1.__name__ = TensorV1.__qualname__ = "Tensor"
TensorV1.__module__ = "tfcompat.tensorflow.python.framework.ops"


def _shape_conflict(ours: Sizes, given: Sizes) -> str:
    if len(ours) != len(given):
        return f"Shapes must be equal rank, but are {len(ours)} and {len(given)}"
    axis = next(i for i, (a, b) in enumerate(zip(ours, given)) if None not in (a, b) and a != b)
    return (
        f"Dimension {axis} in both shapes must be equal, but are {ours[axis]} and {given[axis]}. "
        f"Shapes are {list(ours)} and {list(given)}."
    )


def session_for(graph: Graph, session: Runner | None, task: str) -> Runner:
    """The given or default session, which must hold `graph`."""
    which = "given" if session is not None else "default"
    session = session if session is not None else get_default_session()
    if session is None:
        raise ValueError(
            f"Cannot {task}: No default session is registered. "
            "Use `with sess.as_default()` or pass an explicit `session=sess`."
        )
    if session.graph is not graph:
        raise ValueError(f"Cannot use the {which} session to {task}: its graph is different from the session's graph.")
    return session


def out_of_scope(tensor: Tensor) -> Exception:
    """The error for a symbolic tensor that is used where its graph is not being built."""
    kind = errors.InaccessibleTensorError if state.graphs and tensor.graph.building_function else TypeError
    return kind(
        f"{tensor!r}, made at {tensor.op.origin}, is out of scope and cannot be used here. Use return values, "
        f"explicit Python locals or TensorFlow collections to take it out of {tensor.graph}."
    )
