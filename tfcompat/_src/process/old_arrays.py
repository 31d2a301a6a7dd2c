"""Calls that NumPy once accepted and now refuses. Each only turns an error back into the old result."""

from __future__ import annotations

import ctypes
import functools
import gc
import sys
import warnings
from collections.abc import Callable, Iterable
from types import GeneratorType, ModuleType

from tfcompat._src.process.own_code import is_the_programs_own
from tfcompat._src.types import switches

_KNOW_NUMPY_2 = frozenset("numpy scipy pandas sklearn h5py xarray jax jaxlib tfcompat".split())
_NUMBER_METHODS_OF_A_TYPE = 12  # in words from its start: `tp_as_number`
_CONVERSIONS = {"__int__": (26, 16), "__float__": (11, 18)}  # the slot's id, and its place among those methods

Function = Callable[..., object]


def _tolerant(convert: Function) -> Function:
    """`np.array` that copies if it must and, for a 1.15 program's own code, makes objects of uneven rows."""

    @functools.wraps(convert)
    def convert_as_before(*args: object, **kwargs: object) -> object:
        try:
            return convert(*args, **kwargs)
        except ValueError as error:
            caller = sys._getframe(1)  # libraries, this one too, count on these errors
            if caller.f_globals.get("__name__", "").partition(".")[0] in _KNOW_NUMPY_2:
                raise
            is_typed = len(args) > 1 or kwargs.get("dtype") is not None
            may_be_ragged = switches.tf1_dialect and not is_typed and is_the_programs_own(caller.f_code.co_filename)
            if may_be_ragged and "inhomogeneous" in str(error):
                kwargs["dtype"] = object
            elif kwargs.get("copy") is not False or convert.__name__ != "array":
                raise
        return convert(*args, **kwargs | ({"copy": None} if kwargs.get("copy") is False else {}))

    return convert_as_before


def _conversion_of_one_element(array_type: type, name: str) -> Function:
    convert, reshape = getattr(array_type, name), array_type.reshape  # type: ignore[attr-defined]
    view = array_type.view  # type: ignore[attr-defined]
    return lambda array: convert(reshape(view(array, array_type), ()) if array.ndim and array.size == 1 else array)


def _convert_one_element_arrays(np: ModuleType) -> None:
    """`float(x)`, `"%d" % x` and `y[0] = x` ask the C slots of `ndarray`, which Python code cannot assign to.

    So each slot gets the function that a Python class has there, which looks the method up by name.
    """
    get_slot = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_int)(("PyType_GetSlot", ctypes.pythonapi))
    words = ctypes.POINTER(ctypes.c_void_p)
    slots = ctypes.cast(ctypes.cast(id(np.ndarray), words)[_NUMBER_METHODS_OF_A_TYPE], words)
    methods = {name: _conversion_of_one_element(np.ndarray, name) for name in (*_CONVERSIONS, "__complex__")}
    gc.get_referents(vars(np.ndarray))[0].update(methods)
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(np.ndarray))
    by_name = type("ByName", (), dict(methods))
    for slot, place in _CONVERSIONS.values():
        if slots[place] == get_slot(np.ndarray, slot):  # the layout is the expected one
            slots[place] = get_slot(by_name, slot)
    np.matrix.__int__, np.matrix.__float__ = methods["__int__"], methods["__float__"]


def _refuses_one_element_arrays(np: ModuleType) -> bool:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            float(np.ones(1))
        except TypeError:
            return True
    return False


class _Rewriting:
    """A NumPy function whose arguments are rewritten first. It equals that function, for `__array_function__`."""

    __slots__ = ("__dict__",)  # no weak references, as in NumPy: Numba would look it up by one

    def __init__(self, function: Function, rewrite: Callable[[list[object], dict[str, object]], None]) -> None:
        self._function, self._rewrite = function, rewrite
        functools.update_wrapper(self, function)

    def __call__(self, *args: object, **kwargs: object) -> object:
        self._rewrite(positional := list(args), kwargs)
        return self._function(*positional, **kwargs)

    def __getattr__(self, name: str) -> object:
        return getattr(self._function, name)

    def __eq__(self, other: object) -> bool:
        return other is self or other is self._function

    def __hash__(self) -> int:
        return hash(self._function)

    def __reduce__(self) -> str:
        return self._function.__name__


class _Summing(_Rewriting):
    """`np.sum` handed a generator to Python's `sum`."""

    __slots__ = ()

    def __call__(self, *args: object, **kwargs: object) -> object:
        if len(args) == 1 and not kwargs and isinstance(args[0], GeneratorType):
            return sum(args[0], 0)
        return self._function(*args, **kwargs)


def _any_iterable(args: list[object], kwargs: dict[str, object]) -> None:
    if args and not hasattr(args[0], "__getitem__") and isinstance(args[0], Iterable):
        args[0] = list(args[0])


def _blocks_in_tuples(args: list[object], kwargs: dict[str, object]) -> None:
    """`meshgrid`, `broadcast_arrays` and others gave the lists that `block` wants, and now give tuples."""

    def listed(value: object) -> object:
        return list(map(listed, value)) if type(value) in (list, tuple) else value  # type: ignore[call-overload]

    args[:1] = map(listed, args[:1])


def _any_count(args: list[object], kwargs: dict[str, object]) -> None:
    if len(args) > 2 and isinstance(args[2], float):
        args[2] = int(args[2])
    if isinstance(count := kwargs.get("num"), float):
        kwargs["num"] = int(count)


def _renamed(old: str, new: str, args: list[object], kwargs: dict[str, object]) -> None:
    if old in kwargs and new not in kwargs:
        kwargs[new] = kwargs.pop(old)


def _reshape_by_keywords(args: list[object], kwargs: dict[str, object]) -> None:
    """The shape goes by position, since its keyword depends on the release."""
    for position, name in enumerate(("a", "newshape")):
        if name in kwargs and len(args) == position:
            args.append(kwargs.pop(name))


def _without_bias(args: list[object], kwargs: dict[str, object]) -> None:
    """Neither bears on a correlation."""
    kwargs.pop("bias", None)
    kwargs.pop("ddof", None)


def _objects_with_encoding(args: list[object], kwargs: dict[str, object]) -> None:
    """`encoding` has no use but to unpickle, so a call with it asks for that. Any other stays refused."""
    if len(args) == 1 and "encoding" in kwargs:
        kwargs.setdefault("allow_pickle", True)


def _uneven_rows_as_objects(args: list[object], kwargs: dict[str, object]) -> None:
    """Programs save a model's list of weights so."""
    np = sys.modules["numpy"]

    def saveable(value: object) -> object:
        try:
            return np.asanyarray(value) if isinstance(value, (list, tuple)) else value
        except ValueError:
            return np.fromiter(value, object)

    args[1:] = map(saveable, args[1:])
    kwargs.update({name: saveable(value) for name, value in kwargs.items()})


_interpolation = functools.partial(_renamed, "interpolation", "method")
_REWRITES: dict[str, Callable[[list[object], dict[str, object]], None]] = {
    **dict.fromkeys(("stack", "hstack", "vstack", "dstack", "column_stack"), _any_iterable),
    **dict.fromkeys(("percentile", "quantile", "nanpercentile", "nanquantile"), _interpolation),
    **dict.fromkeys(("histogram2d", "histogramdd"), functools.partial(_renamed, "normed", "density")),
    "unravel_index": functools.partial(_renamed, "dims", "shape"),
    "reshape": _reshape_by_keywords,
    "corrcoef": _without_bias,
    **dict.fromkeys(("save", "savez", "savez_compressed"), _uneven_rows_as_objects),
    "block": _blocks_in_tuples,
    "linspace": _any_count,
    "load": _objects_with_encoding,
}


def restore(np: ModuleType) -> None:
    vars(np).update({name: _Rewriting(getattr(np, name), rewrite) for name, rewrite in _REWRITES.items()})
    vars(np)["sum"] = _Summing(np.sum, lambda args, kwargs: None)
    vars(np)["array"] = _tolerant(np.array)
    if _refuses_one_element_arrays(np):
        _convert_one_element_arrays(np)


def restore_ragged_rows(np: ModuleType) -> None:
    """`np.asarray` is on hot paths, so only the 1.15 dialect has it wrapped."""
    vars(np)["asarray"] = _tolerant(np.asarray)
