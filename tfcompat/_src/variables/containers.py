"""Lists, dicts and tuples whose elements are dependencies, and the wrapping that turns plain ones into them."""

from __future__ import annotations

import collections
import copy
import functools
import operator
from collections.abc import Callable, Hashable, Iterable
from typing import Any, Self, SupportsIndex, cast

from tfcompat._src.variables.base import Variable
from tfcompat._src.variables.trackable import SaveType, Trackable

_HOW_TO_SKIP = "If it need not be saved, keep it in an object that is not tracked."


class NoDependency:
    """Assigning `NoDependency(value)` to an attribute stores `value` without tracking it."""

    __slots__ = ("value",)

    def __init__(self, value: object) -> None:
        self.value = value


def is_function(value: object) -> bool:
    """Whether `value` is a `tf.function` or a concrete function, which a SavedModel holds as a child."""
    return any(hasattr(type(value), name) for name in ("get_concrete_function", "structured_outputs"))


def _needs_wrapping(value: object) -> bool:
    if isinstance(value, (Trackable, NoDependency)) or type(value) in (list, dict, collections.OrderedDict):
        return True
    return is_function(value) or (isinstance(value, tuple) and any(map(_needs_wrapping, value)))


def wrap_or_unwrap(value: Any) -> Any:
    """`value` as a trackable object stores it: a list or dict gets a wrapper that tracks its elements.

    A tuple gets one if it holds something to track, a NoDependency gives up its value, and all else is unchanged.
    """
    if type(value) is NoDependency:
        return value.value
    if isinstance(value, Trackable):
        return value
    if type(value) is list:
        return ListWrapper(value)
    if type(value) in (dict, collections.OrderedDict):
        return DictWrapper(value)
    return TupleWrapper(value) if isinstance(value, tuple) and _needs_wrapping(value) else value


def sticky_attribute_assignment(trackable: Trackable, name: str, value: object) -> Any:
    """Wraps `value` if it is a container, tracks it under `name`, and returns what to store."""
    stored = wrap_or_unwrap(value)
    if type(value) is not NoDependency and isinstance(stored, Trackable):
        trackable._track_trackable(stored, name=name, overwrite=True)
    return stored


class TrackableDataStructure(Trackable):
    """A container that also lists the variables and layers in it, as a layer would."""

    trainable = True

    @property
    def _values(self) -> Iterable[Any]:
        raise NotImplementedError

    def _track_value(self, value: object, name: str) -> Trackable:
        stored = sticky_attribute_assignment(self, name, value)
        if not isinstance(stored, Trackable):
            raise ValueError(f"Only trackable objects may be stored in a {type(self).__name__}. Got {stored}.")
        return stored

    def _weights(self, kind: str) -> list[Any]:
        wanted = kind == "trainable_variables"
        nested = [each for value in self._values if isinstance(value, Trackable) for each in getattr(value, kind, ())]
        return nested + [each for each in self._values if isinstance(each, Variable) and each.trainable == wanted]

    @property
    def trainable_weights(self) -> list[Any]:
        return self._weights("trainable_variables") if self.trainable else []

    @property
    def non_trainable_weights(self) -> list[Any]:
        frozen = [] if self.trainable else self._weights("trainable_variables")
        return frozen + self._weights("non_trainable_variables")

    @property
    def weights(self) -> list[Any]:
        return self.trainable_weights + self.non_trainable_weights

    variables, trainable_variables, non_trainable_variables = weights, trainable_weights, non_trainable_weights

    @property
    def layers(self) -> list[Any]:
        found = []
        for value in self._values:
            if isinstance(value, TrackableDataStructure):
                found += value.layers
            elif hasattr(value, "_is_layer") or hasattr(type(value), "trainable_weights"):
                found.append(value)
        return found


def _same_objects(first: Iterable[Any], second: Iterable[Any]) -> bool:
    return [*map(id, first)] == [*map(id, second)]


def _plain(value: object) -> Any:
    return value._storage if isinstance(value, _Wrapper) else value


class _Wrapper(TrackableDataStructure):
    """Stands for a program's own list or dict, `_storage`, which both go on sharing.

    The built-in base class holds a copy of the contents as last seen. C code reads that copy, and a difference from
    it shows that the original was changed behind the wrapper's back.
    """

    _storage: Any
    _refusal: str | None = None

    def _named(self) -> Iterable[tuple[Any, Any]]:
        raise NotImplementedError

    def _is_in_step(self) -> bool:
        raise NotImplementedError

    def _adopt_all(self) -> None:
        raise NotImplementedError

    def _notice_outside_changes(self) -> None:
        if not self._is_in_step():
            self._refusal = "it was modified outside the wrapper that tracks it"

    def _forget_dependencies_except(self, names: Iterable[Any]) -> None:
        self._maybe_initialize_trackable()
        for name in self._self_unconditional_dependency_names.keys() - set(names):
            self._delete_tracking(name)

    def _trackable_children(self, save_type: SaveType | str = SaveType.CHECKPOINT, **kwargs: object) -> dict[str, Any]:
        self._notice_outside_changes()
        if self._refusal:
            raise ValueError(f"Unable to save the object {self._storage}: {self._refusal}. {_HOW_TO_SKIP}")
        children = super()._trackable_children(save_type, **kwargs)
        if save_type == SaveType.SAVEDMODEL:
            children.update((name, value) for name, value in self._named() if is_function(value))
        return children

    def _twin(self, storage: object) -> Self:
        self._notice_outside_changes()
        twin = type(self)(storage)  # type: ignore[call-arg]
        twin._refusal = self._refusal
        return twin

    def __copy__(self) -> Self:
        return self._twin(copy.copy(self._storage))

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return self._twin(copy.deepcopy(self._storage, memo))

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Callable[..., object], tuple[object, ...]]:
        return type(self), (self._storage,)


def _reading(name: str) -> Callable[..., Any]:
    return lambda self, *args: getattr(self._storage, name)(*map(_plain, args))


def _share_reads(cls: type, names: str) -> None:
    for name in names.split():
        setattr(cls, name, _reading(name))


def _reordering(name: str) -> Callable[..., Any]:
    def mutate(self: ListWrapper, *args: object, **kwargs: object) -> Any:
        self._notice_outside_changes()
        if any(isinstance(value, Trackable) for value in self._storage):
            self._refuse_positions()
        result = getattr(self._storage, name)(*args, **kwargs)
        self._adopt_all()
        return result

    return mutate


class ListWrapper(_Wrapper, list):  # type: ignore[type-arg]
    """A list whose elements are dependencies named by position, so it can be saved only if it has just grown."""

    __hash__ = None  # type: ignore[assignment]

    def __init__(self, values: Iterable[object]) -> None:
        self._storage = values if type(values) is list else list(values)
        self._adopt_all()

    @property
    def _values(self) -> Iterable[Any]:
        return self._storage  # type: ignore[no-any-return]

    @property
    def _object_identifier(self) -> str:
        return "trackable_list_wrapper"

    def _named(self) -> Iterable[tuple[Any, Any]]:
        return ((str(index), value) for index, value in enumerate(self._storage))

    def _is_in_step(self) -> bool:
        return _same_objects(self._storage, list.__iter__(self))

    def _adopt_all(self) -> None:
        self._storage[:] = [sticky_attribute_assignment(self, name, value) for name, value in self._named()]
        self._forget_dependencies_except(name for name, value in self._named() if isinstance(value, Trackable))
        list.__setitem__(self, slice(None), self._storage)

    def _refuse_positions(self) -> None:
        self._refusal = (
            "a list element was replaced (__setitem__, __setslice__), deleted (__delitem__, __delslice__) or moved "
            "(sort), and checkpoints name elements by their position"
        )

    def append(self, value: object) -> None:
        value = sticky_attribute_assignment(self, str(len(self._storage)), value)
        self._storage.append(value)
        list.append(self, value)

    def extend(self, values: Iterable[Any]) -> None:
        for value in list(values):
            self.append(value)

    def __iadd__(self, values: Iterable[Any]) -> ListWrapper:  # type: ignore[misc]
        self.extend(values)
        return self

    def __imul__(self, count: int) -> ListWrapper:  # type: ignore[misc, override]
        if count <= 0:
            self.clear()
        self.extend(self._storage * (count - 1))
        return self

    def __setitem__(self, key: SupportsIndex | slice, value: object) -> None:
        if isinstance(key, slice):
            self._set_slice(key, value)
            return
        index = range(len(self._storage))[key]
        old, value = self._storage[index], sticky_attribute_assignment(self, str(index), value)
        if isinstance(old, Trackable) and old is not value:
            self._refuse_positions()
        self._storage[index] = value
        if index < list.__len__(self):
            list.__setitem__(self, index, value)

    _set_slice, __delitem__, insert, pop = map(_reordering, ("__setitem__", "__delitem__", "insert", "pop"))
    remove, clear, reverse, sort = map(_reordering, ("remove", "clear", "reverse", "sort"))

    def __add__(self, other: list[Any]) -> list[Any]:
        return self._storage + _plain(other)

    def __radd__(self, other: list[Any]) -> list[Any]:
        return other + self._storage

    def __mul__(self, other: Any) -> Any:
        return self._storage * other  # an array takes the list for one

    __rmul__ = __mul__

    def __class_getitem__(cls, item: object) -> Any:
        return cls

    def __repr__(self) -> str:
        return f"ListWrapper({self._storage!r})"


_share_reads(ListWrapper, "__getitem__ __len__ __iter__ __reversed__ __contains__ __sizeof__")
_share_reads(ListWrapper, "__eq__ __ne__ __lt__ __le__ __gt__ __ge__ copy count index")


def _rekeying(name: str) -> Callable[..., Any]:
    def mutate(self: DictWrapper, *args: object, **kwargs: object) -> Any:
        self._notice_outside_changes()
        result = getattr(self._storage, name)(*args, **kwargs)
        self._adopt_all()
        return result

    return mutate


class DictWrapper(_Wrapper, dict):  # type: ignore[type-arg]
    """A dict whose values are dependencies named by their keys."""

    __hash__ = None  # type: ignore[assignment]

    def __init__(self, value: Iterable[Any] | None = None) -> None:
        self._storage = value if type(value) in (dict, collections.OrderedDict) else dict(value or ())
        self._adopt_all()

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._storage)

    @property
    def _values(self) -> Iterable[Any]:
        return [self._storage[key] for key in sorted(self._storage, key=str)]

    @property
    def _object_identifier(self) -> str:
        return "trackable_dict_wrapper"

    def _named(self) -> Iterable[tuple[Any, Any]]:
        return self._storage.items()  # type: ignore[no-any-return]

    def _is_in_step(self) -> bool:
        same_keys = self._storage.keys() == dict.keys(self)
        return same_keys and all(dict.get(self, key) is value for key, value in self._storage.items())

    def _adopt_all(self) -> None:
        dict.clear(self)
        for key, value in list(self._storage.items()):
            self[key] = value
        self._forget_dependencies_except(self._storage)

    def __setitem__(self, key: Hashable, value: object) -> None:
        if isinstance(key, str):
            value = sticky_attribute_assignment(self, key, value)
            if not isinstance(value, Trackable):
                self._delete_tracking(key)
        else:
            value = wrap_or_unwrap(value)
        self._storage[key] = value
        dict.__setitem__(self, key, value)

    def __delitem__(self, key: Any) -> None:
        del self._storage[key]
        dict.pop(self, key, None)
        self._delete_tracking(key)

    def pop(self, key: Hashable, *default: object) -> Any:
        if key not in self._storage and default:
            return default[0]
        value = self._storage[key]
        del self[key]
        return value

    def update(self, *args: Any, **kwargs: Any) -> None:
        for key, value in dict(*args, **kwargs).items():
            self[key] = value

    def setdefault(self, key: Hashable, default: object = None) -> Any:
        if key not in self._storage:
            self[key] = default
        return self._storage[key]

    def __ior__(self, other: Any) -> Self:  # type: ignore[misc]
        self.update(other)
        return self

    popitem, clear, move_to_end = map(_rekeying, ("popitem", "clear", "move_to_end"))

    def copy(self) -> Self:
        return self.__copy__()

    def _trackable_children(self, save_type: SaveType | str = SaveType.CHECKPOINT, **kwargs: object) -> dict[str, Any]:
        if any(isinstance(value, Trackable) and not isinstance(key, str) for key, value in self._named()):
            raise ValueError(
                f"Unable to save the object {self._storage}: it holds a trackable object under a non-string key. "
                + _HOW_TO_SKIP
            )
        return super()._trackable_children(save_type, **kwargs)

    def __str__(self) -> str:
        return str(self._storage)

    def __repr__(self) -> str:
        return f"DictWrapper({self._storage!r})"


_share_reads(DictWrapper, "__len__ __iter__ __reversed__ __eq__ __ne__ __or__ __ror__ keys values items")
for _name in ("__getitem__", "__contains__", "get"):
    setattr(DictWrapper, _name, property(operator.attrgetter(f"_storage.{_name}")))


class _TrackedTuple(TrackableDataStructure):
    """Mixed into a tuple class: the elements are dependencies, by position and by field."""

    _plain_type: type = tuple
    _constructible = True

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self._plain_type  # type: ignore[no-any-return]

    @property
    def _values(self) -> Iterable[Any]:
        return cast("Iterable[Any]", self)

    @property
    def _object_identifier(self) -> str:
        return "trackable_tuple_wrapper"

    def _trackable_children(self, save_type: SaveType | str = SaveType.CHECKPOINT, **kwargs: object) -> dict[str, Any]:
        if not self._constructible:
            raise ValueError(f"Unable to save because the namedtuple {self} is not constructable from its _fields.")
        children = super()._trackable_children(save_type, **kwargs)
        if save_type == SaveType.SAVEDMODEL:
            children.update((str(index), value) for index, value in enumerate(self._values) if is_function(value))
        return children

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Callable[..., object], tuple[object, ...]]:
        return TupleWrapper, (tuple.__new__(self._plain_type, self._values),)


class TupleWrapper(tuple, _TrackedTuple):  # type: ignore[type-arg]
    """A tuple whose elements are dependencies. For a subclass of tuple the result is of that class instead."""

    def __new__(cls, original: Iterable[object] = ()) -> TupleWrapper:
        original = original if isinstance(original, tuple) else tuple(original)
        kind = original.__class__
        self = tuple.__new__(_wrapper_class(kind), map(wrap_or_unwrap, original))
        if not isinstance(original, _TrackedTuple):
            vars(self).update(getattr(original, "__dict__", {}))
        for names in (getattr(kind, "_fields", ()), map(str, range(len(self)))):
            for name, given, value in zip(names, original, self):
                if isinstance(value, Trackable) and type(given) is not NoDependency:
                    self._track_trackable(value, name, overwrite=True)
        self._constructible = _is_constructible(kind, self)
        return self


def _is_constructible(kind: Any, values: Iterable[object]) -> bool:
    try:
        if hasattr(kind, "_fields"):
            kind(**dict(zip(kind._fields, values)))
    except TypeError:
        return False
    return True


@functools.cache
def _wrapper_class(kind: Any) -> Any:
    """A tracked subclass of `kind`. Calling it, as `nest` does to rebuild a structure, gives a plain `kind`."""
    if kind is tuple:
        return TupleWrapper
    members = {
        "_plain_type": kind,
        "__new__": lambda cls, *args, **kwargs: kind(*args, **kwargs),
        "_make": staticmethod(lambda values: kind._make(values)),
    }
    return type(kind)(kind.__name__, (kind, _TrackedTuple), members)
