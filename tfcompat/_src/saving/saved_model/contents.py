"""What a SavedModel holds: the objects that its root reaches, with their functions traced."""

import graphlib
from collections.abc import Callable
from typing import Any

from tfcompat._src.composites.tensor_spec import TensorSpec
from tfcompat._src.functions.concrete import ConcreteFunction
from tfcompat._src.functions.function import Function
from tfcompat._src.functions.trace import call_time_tensors
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.saving.checkpoint import graph_view, saved_tensors
from tfcompat._src.saving.checkpoint.graph_view import ObjectGraph
from tfcompat._src.saving.saved_model import function_coding, signatures
from tfcompat._src.saving.saved_model.copies import on_one_copy
from tfcompat._src.saving.saved_model.restored_objects import RestoredResource
from tfcompat._src.saving.saved_model.signatures import SignatureMap, traced
from tfcompat._src.types import dtypes
from tfcompat._src.util import logs
from tfcompat._src.variables.trackable import SaveType, Trackable
from tfcompat._src.variables.tracked_resources import Asset, CapturableResource

_STAND_IN_KEY = "key"


class UntrackedError(AssertionError, KeyError):
    """TensorFlow raises one or the other of these for a resource that the root does not reach."""

    __str__ = AssertionError.__str__


def captures_of(concrete: ConcreteFunction) -> list[Any]:
    """The tensors that the function's last inputs stand for."""
    deferred = call_time_tensors(concrete.graph) if concrete._has_call_time_values else []
    return [*deferred, *concrete.captured_inputs]


def _resource_functions(resource: Any) -> dict[str, Any]:
    def then_one(method: Callable[[], object]) -> Callable[[], int]:
        return lambda: (method(), 1)[1]  # a function needs a result

    return {
        "_create_resource": Function(lambda: resource._create_resource(), "_creator", (), autograph=False),
        "_initialize": Function(then_one(resource._initialize), "_initializer", (), autograph=False),
        "_destroy_resource": Function(then_one(resource._destroy_resource), "_destroyer", (), autograph=False),
    }


def _serializing_functions(obj: Trackable) -> tuple[ConcreteFunction, ConcreteFunction]:
    save = traced("save_fn", lambda: obj._serialize_to_tensors())
    specs = {name: TensorSpec(None, tensor.dtype) for name, tensor in save.structured_outputs.items()}
    return save, traced("restore_fn", lambda tensors: (obj._restore_from_tensors(tensors), 1)[1], specs)


def _saveable_functions(obj: Trackable, attribute: str) -> tuple[ConcreteFunction, ConcreteFunction]:
    def saved_value() -> saved_tensors.SavedValue:
        return next(
            each for each in saved_tensors.saved_values(obj, lambda _: _STAND_IN_KEY) if attribute in each.attributes
        )

    def pieces(checkpoint_key: Tensor) -> list[dict[str, Any]]:
        return [
            {
                "name": raw.Add(checkpoint_key, convert(piece.key.removeprefix(_STAND_IN_KEY))),
                "tensor": piece.read(),
                "slice_spec": piece.slice_spec,
            }
            for piece in saved_value().pieces
        ]

    save = traced("save_fn", pieces, TensorSpec([], dtypes.string))
    specs = [TensorSpec(None, each["tensor"].dtype) for each in save.structured_outputs]
    return save, traced("restore_fn", lambda *tensors: (saved_value().restore(tensors), 1)[1], *specs)


class Contents:
    """The numbered objects, the traces of each function, and the object behind each captured tensor."""

    def __init__(self, root: Trackable, given_signatures: Any) -> None:
        if not isinstance(root, Trackable):
            raise ValueError(f"Expected an object of type `Trackable`, such as `tf.Module`, for export. Got {root!r}.")
        self.root = root
        self._cache: dict[Any, Any] = {}  # for objects to keep what they make for this export
        self._listed: dict[int, tuple[Any, int, dict[str, Any]]] = {}
        if given_signatures is None:
            given_signatures = signatures.default_function(self._own_children(root))
        self.signatures = signatures.canonical(given_signatures)
        self._signature_map = SignatureMap({key: each.function for key, each in self.signatures.items()})
        self.traces: dict[int, list[ConcreteFunction]] = {}  # by the id of the function
        self._resource_functions: dict[int, dict[str, Any]] = {}
        # Tracing may give variables to objects that were listed already, so everything is listed twice.
        self.objects = ObjectGraph(root, self._children)
        self.traces.clear()
        self.objects = ObjectGraph(root, self._children)
        self._check_dependencies()
        self._report_untraced()
        self.saveables: dict[int, dict[str, list[int]]] = {}  # save and restore functions, by object and attribute
        self._owners: dict[int, tuple[Tensor, int]] = {}
        for number, obj in list(enumerate(self.objects.objects)):
            self._owners |= {id(each): (each, number) for each in _tensors_of(obj) if id(each) not in self._owners}
            if isinstance(obj, Trackable) and not saved_tensors.is_variable(obj) and saved_tensors.has_values(obj):
                self._add_saveables(number, obj)

    def graph(self) -> ObjectGraph:
        return self.objects

    def _own_children(self, obj: Any) -> dict[str, Any]:
        """Asked for again only if the object has gained dependencies: a property may give a new function each time."""
        if id(obj) not in self._listed or self._listed[id(obj)][1] != len(obj._checkpoint_dependencies):
            children = graph_view.children_of(obj, SaveType.SAVEDMODEL, cache=self._cache)
            self._listed[id(obj)] = obj, len(obj._checkpoint_dependencies), children
        return dict(self._listed[id(obj)][2])

    def _children(self, obj: Any) -> dict[str, Any]:
        if isinstance(obj, Function) and id(obj) not in self.traces:
            self.traces[id(obj)] = _storable_traces(obj)
        if not isinstance(obj, Trackable):
            return {}
        children = self._own_children(obj)
        if isinstance(obj, CapturableResource):
            children |= self._resource_functions.setdefault(id(obj), _resource_functions(obj))
        if obj is self.root:
            if not isinstance(children.get(signatures.ATTRIBUTE, self._signature_map), SignatureMap):
                raise ValueError(
                    f"Exporting an object with an attribute named 'signatures', which is reserved: {obj!r}. "
                    "Delete it (`del obj.signatures`) or rename it before saving."
                )
            children[signatures.ATTRIBUTE] = self._signature_map
        return children

    def _check_dependencies(self) -> None:
        needs: dict[int, list[int]] = {}
        for number, obj in enumerate(self.objects.objects):
            if not isinstance(obj, Trackable):
                continue
            children = {name: self.objects.objects[child] for name, child in self.objects.edges[number].items()}
            for name, needed in obj._deserialization_dependencies(children).items():
                if (found := self.objects.number(needed)) is None:
                    raise ValueError(f"Found an untracked dependency {name!r} of {self.path(number)}.")
                needs.setdefault(number, []).append(found)
        try:
            graphlib.TopologicalSorter(needs).prepare()
        except graphlib.CycleError as error:
            cycle = " -> ".join(map(self.path, error.args[1]))
            raise ValueError(f"There is a dependency cycle in the saved Trackable objects: {cycle}") from None

    def _report_untraced(self) -> None:
        from absl import logging

        names = [each.name for each in self.objects.objects if isinstance(each, Function) and not self.traces[id(each)]]
        if names:
            logging.info(
                "Found untraced functions such as %s while saving (showing %d of %d). "
                "These functions will not be directly callable after loading.",
                ", ".join(names[:5]), len(names[:5]), len(names),
            )  # fmt: skip

    def _add_saveables(self, number: int, obj: Trackable) -> None:
        if isinstance(obj, saved_tensors.PythonState):
            return
        if saved_tensors.serializes_by_name(obj):
            pairs = {saved_tensors.ALL_TENSORS: _serializing_functions(obj)}
        else:
            names = [
                name for each in saved_tensors.saved_values(obj, lambda _: _STAND_IN_KEY) for name in each.attributes
            ]
            pairs = {name: _saveable_functions(obj, name) for name in names}
        self.saveables[number] = {name: [self.objects.add(each, "") for each in pair] for name, pair in pairs.items()}

    def path(self, number: int) -> str:
        return ".".join(filter(None, ["root", *self.objects.paths[number].split("/")]))

    def trace_of(self, number: int, name: str) -> ConcreteFunction:
        """The one trace of a resource's function."""
        return self.traces[id(self.objects.objects[self.objects.edges[number][name]])][0]

    def owner(self, tensor: Tensor) -> int | None:
        return self._owners[id(tensor)][1] if id(tensor) in self._owners else None

    def add_captured(self, tensor: Tensor, obj: object) -> int:
        self._owners[id(tensor)] = tensor, self.objects.add(obj, "")
        return self._owners[id(tensor)][1]

    def bound_input(self, tensor: Tensor, function_name: str) -> int:
        """The node for a captured tensor. A value that no object owns becomes a constant."""
        if (number := self.owner(tensor)) is not None:
            return number
        if tensor.dtype.is_numpy_compatible:
            return self.add_captured(tensor, tensor)
        if tensor.dtype is dtypes.variant:
            raise ValueError(
                f"Unable to save the function {function_name}: it captures a dataset or another variant tensor. "
                "Make that inside the function."
            )
        owner = tensor.owner and tensor.owner()
        described = f"{type(owner).__name__} {owner.name}" if owner is not None else repr(tensor)
        raise UntrackedError(
            f"Tried to export the function {function_name}, which references an 'untracked' resource that is not "
            "reachable from root. Assign it to an attribute of a tracked object. "
            f"Trackable referencing this tensor = {described}"
        )


def _storable_traces(function: Function) -> list[ConcreteFunction]:
    traces = [on_one_copy(function, each) for each in function._list_all_concrete_functions()]
    traces = list({id(each): each for each in traces}.values())
    kept = [each for each in traces if function_coding.is_storable(each)]
    if len(kept) < len(traces):
        logs.warning("Traces of %s are left out of the SavedModel: they take Python objects.", function.name)
    return kept


def _tensors_of(obj: Any) -> list[Tensor]:
    """What a function captures when it uses the object."""
    if saved_tensors.is_variable(obj):
        copies = getattr(obj, "_values", None) or [obj]
        return [each.handle if hasattr(each, "handle") else each._ref() for each in copies]
    if isinstance(obj, RestoredResource) and obj._resource_handle is None:
        return []  # no function takes it
    if isinstance(obj, CapturableResource):
        return [obj.resource_handle]
    return [obj.asset_path] if isinstance(obj, Asset) else []
