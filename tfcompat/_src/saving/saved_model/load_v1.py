"""A TensorFlow 1 SavedModel as an object: its signatures are functions cut from its graph."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from tfcompat._src.composites.composite import is_composite
from tfcompat._src.composites.sparse_tensor import SparseTensor
from tfcompat._src.composites.tensor_spec import TensorSpec
from tfcompat._src.formats.checkpoint import checkpoints
from tfcompat._src.formats.files import paths
from tfcompat._src.functions.signature import FunctionType, identifier
from tfcompat._src.functions.trace import FunctionGraph
from tfcompat._src.functions.wrap import VariableHolder, WrappedFunction
from tfcompat._src.graph import raw
from tfcompat._src.graph.context import executing_eagerly, get_default_graph
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.graph_collections import GraphKeys
from tfcompat._src.graph.scopes import name_scope_v1
from tfcompat._src.ops.control_flow import group as grouping
from tfcompat._src.runtime.execute.lifting import UnliftableError
from tfcompat._src.saving import metrics, saved_model_paths
from tfcompat._src.saving import saved_model_constants as names
from tfcompat._src.saving.saved_model import loader as model_loader
from tfcompat._src.saving.saved_model import signature_defs
from tfcompat._src.saving.saved_model.signatures import SignatureMap
from tfcompat._src.saving.saved_model.stored_functions import separate_resources
from tfcompat._src.saving.saver import meta_graph_import
from tfcompat._src.types import dtypes, nest
from tfcompat._src.variables.module import AutoTrackable
from tfcompat._src.variables.resource import BaseResourceVariable, UninitializedVariable
from tfcompat._src.variables.tracked_resources import Asset, CapturableResource

if TYPE_CHECKING:
    from tfcompat._src.graph.graph import Operation
    from tfcompat._src.graph.tensor import Tensor
    from tfcompat._src.protos import messages

_LOAD_V1_V2_LABEL = "load_v1_in_v2"
_VARIABLE_KEYS = (GraphKeys.GLOBAL_VARIABLES, GraphKeys.LOCAL_VARIABLES, GraphKeys.TRAINABLE_VARIABLES)


def located_asset(folder: str, filename: str) -> Asset:
    asset = Asset(model_loader.asset_path(folder, filename))
    if not executing_eagerly():
        get_default_graph().add_to_collection(GraphKeys.ASSET_FILEPATHS, asset.asset_path)
    return asset


class _Initializer(CapturableResource):
    """The model's init op as a resource, so that saving the object again keeps it."""

    def __init__(self, function: WrappedFunction, assets: list[Asset]) -> None:
        super().__init__()
        self._function, self._assets = function, assets

    def _create_resource(self) -> Tensor:
        return raw.VarHandleOp(dtype=dtypes.bool, shape=(), shared_name="unused_resource", name="unused_resource")

    def _initialize(self) -> Any:
        return self._function._call_flat([asset.asset_path for asset in self._assets])


def chosen_meta_graph(loader: model_loader.SavedModelLoader, tags: str | Iterable[str] | None) -> messages.MetaGraphDef:
    graphs = loader.saved_model.meta_graphs
    if tags is not None:
        return loader.get_meta_graph_def_from_tags(tags)
    if len(graphs) != 1:
        raise ValueError(
            "Importing a SavedModel with `tf.saved_model.load` requires a `tags=` argument if there is more than one "
            f"MetaGraph. Got `tags=None`, but there are {len(graphs)} MetaGraphs in the SavedModel with tag sets: "
            f"{[list(each.meta_info_def.tags) for each in graphs]}."
        )
    return graphs[0]


def _lift_variables(graph: FunctionGraph, is_early: bool) -> list[Any]:
    """Gives each resource variable a real one outside the graph. Early files do not say which are trainable."""
    lifted: dict[int, Any] = {}
    trained = {each.name for each in graph.get_collection(GraphKeys.TRAINABLE_VARIABLES)}
    for key in _VARIABLE_KEYS:
        members = graph.get_collection_ref(key)
        for index, old in enumerate(members):
            if not isinstance(old, BaseResourceVariable):
                continue
            if id(old.handle) not in lifted:
                trainable = old.name in trained if is_early else old.trainable
                with name_scope_v1(""):
                    new = UninitializedVariable(trainable, name=old.handle.op.name, shape=old.shape, dtype=old.dtype)
                graph.add_capture(new.handle, old.handle)
                lifted[id(old.handle)] = new
            members[index] = lifted[id(old.handle)]
    return list(lifted.values())


def _flat_inputs(inputs: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in sorted(inputs.items()):
        if isinstance(value, SparseTensor):
            flat |= {f"{name}_{part}": getattr(value, part) for part in ("indices", "values", "dense_shape")}
        elif is_composite(value):
            parts = nest.flatten(value, expand_composites=True)
            flat |= {f"{name}_component_{index}": part for index, part in enumerate(parts)}
        else:
            flat[name] = value
    return flat


def _signature(whole: WrappedFunction, key: str, proto: messages.SignatureDef) -> WrappedFunction:
    inputs, outputs = (
        {name: signature_defs.get_tensor_from_tensor_info(info, whole.graph) for name, info in sorted(group.items())}
        for group in (proto.inputs, proto.outputs)
    )
    feeds = _flat_inputs(inputs)
    try:
        function = whole.prune(list(feeds.values()), outputs)
    except UnliftableError as error:
        raise UnliftableError(f"A SavedModel signature needs an input for each placeholder: {key!r}: {error}") from None
    specs = {name: TensorSpec(tensor.shape, tensor.dtype.base_dtype, name) for name, tensor in feeds.items()}
    slots = [(identifier(name), inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in specs]
    listed = FunctionType.of_structure(list(specs.values()), {}).inputs
    function.function_type = FunctionType(slots, listed, function.function_type.output)
    function._arg_keywords, function.graph.structured_input_signature = list(specs), ((), specs)
    return function


def _after(whole: WrappedFunction, op: Operation | Tensor, feeds: list[Any]) -> WrappedFunction:
    """A function that runs `op`. It has a result, for a Session to fetch."""
    with whole.graph.as_default(), whole.graph.control_dependencies([op]):
        done = raw.Identity(convert(0.0))
    function = whole.prune(feeds, done)
    function.graph.control_outputs.append(function.graph.outputs[0].op)
    return function


def load(proto: messages.MetaGraphDef, folder: str, skip_checkpoint: bool) -> Any:
    metrics.IncrementReadApi(_LOAD_V1_V2_LABEL)
    separate_resources(proto.graph_def, by_node_name=True)
    graph = FunctionGraph("wrapped_function", {}, ordered=False)
    with graph.as_default():
        # A Hub module has no saver, and gets the default one.
        restorer, _ = meta_graph_import.import_with_return_elements(proto, clear_devices=True)
        init_op = model_loader.get_init_op(proto) or grouping.group(graph.get_collection(GraphKeys.TABLE_INITIALIZERS))
    is_early = bool(re.match(r"0\.|1\.[0-8]\.", proto.meta_info_def.tensorflow_version))
    root: Any = AutoTrackable()
    root.variables = _lift_variables(graph, is_early)
    whole = WrappedFunction(graph, VariableHolder())
    assets = model_loader.asset_file_defs(proto)
    root.asset_paths = [located_asset(folder, each.filename) for each in assets]
    root.initializer = _Initializer(
        _after(whole, init_op, [each.tensor_info.name for each in assets]), root.asset_paths
    )
    special = (names.INIT_OP_SIGNATURE_KEY, names.TRAIN_OP_SIGNATURE_KEY)
    stored = {key: each for key, each in sorted(proto.signature_def.items()) if key not in special}
    root.signatures = SignatureMap({key: _signature(whole, key, each) for key, each in stored.items()})
    vars(root).update(graph=graph, prune=whole.prune)
    restored = None
    if restorer is not None and (saver := restorer.saver_def).restore_op_name:
        restore = _after(whole, graph.as_graph_element(saver.restore_op_name), [saver.filename_tensor_name])
        vars(root)["restore"] = lambda path: restore._call_flat([convert(paths.as_text(path), dtypes.string)])
        if not skip_checkpoint:
            checkpoints.open_reader(saved_model_paths.get_variables_path(folder))
            restored = root.restore(saved_model_paths.get_variables_path(folder))
    _initialize(root, restored)
    return root


def _initialize(root: Any, restored: Any) -> None:
    """In a graph, the usual initializers restore the variables and then run the init op."""
    if executing_eagerly():
        root.initializer._initialize()
        return
    outer = get_default_graph()
    with outer.control_dependencies([] if restored is None else [restored]):
        done = root.initializer._initialize().op
    outer.add_to_collection("saved_model_initializers", done)
    # Tables are initialized after a checkpoint is restored too, so that must leave the variables alone.
    outer.add_to_collection(GraphKeys.TABLE_INITIALIZERS, root.initializer._initialize().op)
    for variable in root.variables:
        variable._initializer_op = done
        outer.add_to_collection(GraphKeys.GLOBAL_VARIABLES, variable)
