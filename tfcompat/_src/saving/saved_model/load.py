"""`tf.saved_model.load`, and `load_partial`, with which Keras fills the layers that it has made itself."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from tfcompat._src.formats.checkpoint import checkpoints
from tfcompat._src.formats.files import paths
from tfcompat._src.graph.context import executing_eagerly, get_default_graph
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.graph_collections import GraphKeys
from tfcompat._src.graph.scopes import device_v1, init_scope
from tfcompat._src.ops.array import creation
from tfcompat._src.ops.control_flow import group
from tfcompat._src.saving import metrics, saved_model_paths
from tfcompat._src.saving.checkpoint import graph_view, restoring, saved_tensors
from tfcompat._src.saving.checkpoint.status import CheckpointLoadStatus
from tfcompat._src.saving.saved_model import fingerprints, load_v1, node_filters, restored_objects, stored_functions
from tfcompat._src.saving.saved_model import loader as model_loader
from tfcompat._src.saving.saved_model.options import LoadOptions, VariablePolicy
from tfcompat._src.saving.saved_model.restored_objects import RestoredResource
from tfcompat._src.types import dtypes, errors, nest, tensor_proto
from tfcompat._src.types.shapes import TensorShape
from tfcompat._src.variables import creators
from tfcompat._src.variables.resource import UninitializedVariable
from tfcompat._src.variables.tracked_resources import CapturableResource
from tfcompat._src.variables.variable import Variable, VariableAggregation, VariableSynchronization

if TYPE_CHECKING:
    from tfcompat._src.formats.files.paths import Path
    from tfcompat._src.graph.tensor import Tensor
    from tfcompat._src.protos import messages
    from tfcompat._src.variables.trackable import Trackable

_LOADS_TRIED = 20
_LOAD_V2_LABEL = "load_v2"
_CAPTURED = ("variable", "constant", "asset", "resource")


class _Loader:
    """Makes the objects that the root reaches. A function's traces are built when they are first called."""

    def __init__(
        self, meta_graph_def: messages.MetaGraphDef, folder: str, options: LoadOptions, filters: node_filters.Filters
    ) -> None:
        self._proto, self._folder, self._options = meta_graph_def, folder, options
        self._nodes = meta_graph_def.object_graph_def.nodes
        if not graph_view.has_valid_edges(self._nodes):
            raise paths.data_loss(folder, "its object graph refers to objects that it lacks")
        self._constants = {node.name: node for node in meta_graph_def.graph_def.node if node.op == "Const"}
        self._functions = stored_functions.StoredFunctions(meta_graph_def, self._captured)
        self._selection = node_filters.Selection(self._nodes, filters)
        self._objects: dict[int, Any] = {number: obj for number, (obj, _) in self._selection.given.items()}
        self._setters = {number: setter for number, (_, setter) in self._selection.given.items()}
        self._slots = {
            slot.slot_variable_node_id: (number, slot)
            for number in self._selection.reached
            for slot in self._nodes[number].slot_variables
        }
        self._unfinished: set[int] = set()
        traces = meta_graph_def.object_graph_def.concrete_functions.values()
        self._bound = {number for trace in traces for number in trace.bound_inputs}

    def load(self) -> tuple[Any, dict[str, Any]]:
        """The root, and the object at each path of the filters."""
        reached = self._selection.reached
        if 0 not in reached:
            self._require_captures(reached)
        for number in reached:
            self._object(number)
        # From the leaves up: a Keras layer looks into a list when it is given one.
        for number in sorted(reached, reverse=True):
            self._connect(number)
        found = {path: self._object(number) for path, number in self._selection.numbers.items()}
        root = self._object(0) if 0 in reached else restored_objects.root_over(found)
        if not self._options.experimental_skip_checkpoint:
            self._restore(root)
        for obj in map(self._object, reversed(reached)):
            if isinstance(obj, CapturableResource) and (done := obj._initialize()) is not None:
                if not executing_eagerly():
                    get_default_graph().add_to_collection(GraphKeys.TABLE_INITIALIZERS, done)
        if self._options.experimental_load_function_aliases:
            self._add_aliases(root)
        # Functions keep this loader, for their captures. It must not keep them, or only a collection frees the model.
        self._objects = {
            number: obj for number, obj in self._objects.items() if self._nodes[number].WhichOneof("kind") in _CAPTURED
        }
        del self._functions, self._selection, self._setters
        self._slots = {}
        return root, found

    def _require_captures(self, reached: list[int]) -> None:
        included, traces = set(reached), self._proto.object_graph_def.concrete_functions
        paths_of = graph_view.stored_paths(self._nodes)
        for node in map(self._node, reached):
            for name in (*node.function.concrete_functions, node.bare_concrete_function.concrete_function_name):
                for number in traces[name].bound_inputs if name in traces else ():
                    if number not in included and self._node(number).WhichOneof("kind") != "constant":
                        raise ValueError(
                            "Unable to partially load SavedModel: the filter does not include all required objects "
                            f"for loading. A function uses {paths_of.get(number)}."
                        )

    def _add_aliases(self, root: Trackable) -> None:
        if hasattr(root, "function_aliases"):
            raise ValueError(
                "Could not load with experimental_load_function_aliases: the model has an attribute `function_aliases`."
            )
        traces: dict[str, list[str]] = {}
        for name, alias in sorted(self._proto.meta_info_def.function_aliases.items()):
            traces.setdefault(alias, []).append(name)
        whole = {tuple(sorted(node.function.concrete_functions)): number for number, node in enumerate(self._nodes)}
        vars(root)["function_aliases"] = {
            alias: self._object(whole[tuple(names)])
            if tuple(names) in whole
            else [self._functions.concrete(name) for name in names]
            for alias, names in traces.items()
        }

    def _connect(self, number: int) -> None:
        node, obj = self._nodes[number], self._object(number)
        setter = self._setters.get(number, restored_objects.set_child)
        for edge in node_filters.children(node):
            setter(obj, edge.local_name, self._object(edge.node_id))
        for slot in node.slot_variables:
            self._object(slot.slot_variable_node_id)
        if node.saveable_objects and not saved_tensors.is_variable(obj):
            functions = {name: self._saveable(each) for name, each in node.saveable_objects.items()}
            restored_objects.set_saveables(obj, functions)

    def _saveable(self, proto: messages.SaveableObject) -> tuple[Any, Any, Any]:
        save, restore = self._trace_name(proto.save_function), self._trace_name(proto.restore_function)
        return self._functions.graph(save), self._functions.concrete(save), self._functions.concrete(restore)

    def _trace_name(self, number: int) -> str:
        node = self._node(number)
        return str(next(iter(node.function.concrete_functions), node.bare_concrete_function.concrete_function_name))

    def _node(self, number: int) -> messages.SavedObject:
        if not 0 <= number < len(self._nodes):
            raise paths.data_loss(self._folder, "a function refers to an object that the model lacks")
        return self._nodes[number]

    def _object(self, number: int) -> Any:
        if number not in self._objects:
            if number in self._unfinished:
                raise paths.data_loss(self._folder, "an object is needed to make itself")
            self._unfinished.add(number)
            with init_scope():
                self._objects[number] = self._slot(number) if number in self._slots else self._make(number)
        return self._objects[number]

    def _captured(self, number: int) -> Tensor:
        obj = self._object(number)
        if isinstance(obj, CapturableResource):
            return obj.resource_handle
        return obj.handle if saved_tensors.is_variable(obj) else convert(obj)

    def _slot(self, number: int) -> Any:
        owner, slot = self._slots[number]
        optimizer, variable = self._object(owner), self._object(slot.original_variable_node_id)
        if not isinstance(optimizer, restored_objects.RestoredOptimizer):
            return optimizer.add_slot(var=variable, slot_name=slot.slot_name)
        optimizer.add_slot(variable, slot.slot_name, made := self._make(number))
        return made

    def _make(self, number: int) -> Any:
        node = self._node(number)
        if node.registered_saver:
            raise ValueError(f"The SavedModel in {self._folder} needs the registered saver {node.registered_saver!r}.")
        match node.WhichOneof("kind"):
            case "variable":
                return self._variable(node.variable)
            case "function":
                return stored_functions.RestoredFunction(self._functions, node.function)
            case "bare_concrete_function":
                return stored_functions.bare_function(self._functions, node.bare_concrete_function)
            case "constant" if node.constant.operation in self._constants:
                value = self._constants[node.constant.operation].attr["value"].tensor
                return convert(tensor_proto.make_ndarray(value), dtypes.as_dtype(value.dtype))
            case "asset" if 0 <= node.asset.asset_file_def_index < len(self._proto.asset_file_def):
                stored = self._proto.asset_file_def[node.asset.asset_file_def_index]
                return load_v1.located_asset(self._folder, stored.filename)
            case "resource":
                return self._resource(number, node)
            case "user_object" | None:
                made, self._setters[number] = restored_objects.user_object(node)
                return made
        raise paths.data_loss(self._folder, f"its object graph has a {node.WhichOneof('kind')} that cannot be made")

    def _variable(self, proto: messages.SavedVariable) -> Variable:
        options, shape, dtype = self._options, TensorShape(proto.shape), dtypes.as_dtype(proto.dtype)
        settings = {
            "name": proto.name or None,
            "shape": shape,
            "dtype": dtype,
            "trainable": proto.trainable,
            "synchronization": VariableSynchronization(proto.synchronization),
            "aggregation": VariableAggregation(proto.aggregation),
        }
        will_be_set = executing_eagerly() and not (
            options.experimental_skip_checkpoint or options.allow_partial_checkpoint
        )
        with device_v1("" if options.experimental_variable_policy is VariablePolicy.NONE else proto.device):
            if creators.any_in_force() and will_be_set and shape.is_fully_defined():
                # A strategy copies a variable's first value to its replicas, so it needs one.
                return Variable(creation.zeros(shape, dtype), **settings)
            return UninitializedVariable(**settings)

    def _resource(self, number: int, node: messages.SavedObject) -> RestoredResource:
        """A handle that no function takes is left unmade: that of a TensorFlow 1 model's init op is a placeholder."""
        resource = RestoredResource(node.resource.device)
        for edge in node.children:
            if edge.local_name == "_create_resource" and number in self._bound:
                resource._resource_handle = self._object(edge.node_id)()
        return resource

    def _restore(self, root: Trackable) -> None:
        prefix = saved_model_paths.get_variables_path(self._folder)
        try:
            view, make_ops = graph_view.ObjectGraphView(root), functools.partial(_as_initializers, prefix)
            restore = restoring.Restore(checkpoints.open_reader(prefix), view, make_ops, restoring.stored_values)
            status = CheckpointLoadStatus(restore).expect_partial()
            restore.match(0, root)
        except errors.NotFoundError as error:
            raise FileNotFoundError(f"The SavedModel in {self._folder} lacks variables: {error.message}") from None
        if not self._options.allow_partial_checkpoint:
            status.assert_existing_objects_matched()


def _as_initializers(prefix: str, restore: restoring.Restore, everything: list[saved_tensors.SavedValue]) -> list[Any]:
    """In a graph, the usual initializers are what restores a loaded model."""
    graph = get_default_graph()
    for saved_value in everything:
        done = group.group(restoring.restore_ops(prefix, [saved_value]))
        if saved_tensors.is_variable(saved_value.owner):
            saved_value.owner._initializer_op = done
            graph.add_to_collection(GraphKeys.GLOBAL_VARIABLES, saved_value.owner)
        else:
            graph.add_to_collection(GraphKeys.TABLE_INITIALIZERS, done)
    return []


def load(export_dir: Path, tags: str | Iterable[str] | None = None, options: LoadOptions | None = None) -> Any:
    """The object that was saved, or for a TensorFlow 1 model an object with its signatures and variables."""
    return load_partial(export_dir, None, tags, options)["root"]


def load_partial(
    export_dir: Path,
    filters: node_filters.Filters | None,
    tags: str | Iterable[str] | None = None,
    options: LoadOptions | None = None,
) -> dict[str, Any]:
    """The objects at paths such as `root.encoder`, by path, with what they hold. The rest is not loaded.

    If `filters` is a dict, a value that is not None is filled in place of a new object. It may be paired with a
    function of `(object, name, child)` that replaces `setattr`.
    """
    folder, options = paths.as_text(export_dir), options or LoadOptions()
    tags = tags if tags is None or isinstance(tags, set) else nest.flatten(tags)
    for _ in range(_LOADS_TRIED):
        loader = model_loader.SavedModelLoader(folder)
        try:
            found = _load(loader, folder, tags, options, filters)
        except (errors.OpError, OSError, ValueError, AssertionError):
            if not loader.was_replaced():
                raise
        else:
            if not loader.was_replaced():
                return found
    raise errors.AbortedError(None, None, f"The SavedModel in {folder} was replaced each time that it was loaded.")


def _load(
    loader: model_loader.SavedModelLoader,
    folder: str,
    tags: str | Iterable[str] | None,
    options: LoadOptions,
    filters: node_filters.Filters | None,
) -> dict[str, Any]:
    graphs = loader.saved_model.meta_graphs
    with init_scope():
        if len(graphs) == 1 and graphs[0].HasField("object_graph_def"):
            metrics.IncrementReadApi(_LOAD_V2_LABEL)
            proto = graphs[0]
            if tags is not None and set(tags) != set(proto.meta_info_def.tags):
                raise ValueError(
                    f"Got an incompatible argument to `tags`: {tags}. The SavedModel at {folder} has one MetaGraph "
                    f"with tags {list(proto.meta_info_def.tags)}. You may omit the argument."
                )
            (root, found), version = _Loader(proto, folder, options, filters or ["root"]).load(), "2"
        elif filters:
            raise ValueError(
                f"The SavedModel in {folder} is from TensorFlow 1, and cannot be loaded with node filters."
            )
        else:
            proto = load_v1.chosen_meta_graph(loader, tags)
            root, version = load_v1.load(proto, folder, options.experimental_skip_checkpoint), "1"
            found = {"root": root}
    info = proto.meta_info_def
    vars(root).update(tensorflow_version=info.tensorflow_version, tensorflow_git_version=info.tensorflow_git_version)
    metrics.IncrementRead(write_version=version)
    fingerprints.record_read(folder)
    return found
