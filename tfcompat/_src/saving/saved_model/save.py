"""`tf.saved_model.save`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from tfcompat._src.formats.checkpoint import checkpoints
from tfcompat._src.formats.files import gfile, paths, staging
from tfcompat._src.functions.concrete import ConcreteFunction
from tfcompat._src.functions.function import Function
from tfcompat._src.graph.context import inside_function
from tfcompat._src.graph.encoding import graph_export
from tfcompat._src.graph.graph import Graph
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.protos import messages
from tfcompat._src.saving import metrics, saved_model_paths
from tfcompat._src.saving import saved_model_constants as names
from tfcompat._src.saving.checkpoint import saved_tensors
from tfcompat._src.saving.checkpoint.options import CheckpointOptions
from tfcompat._src.saving.checkpoint.saver import TrackableSaver
from tfcompat._src.saving.graphs import meta_graph, proto_files
from tfcompat._src.saving.saved_model import (
    builder,
    copies,
    fingerprints,
    function_coding,
    revived_types,
    serving_graph,
)
from tfcompat._src.saving.saved_model.contents import Contents, captures_of
from tfcompat._src.saving.saved_model.library import CapturedTensor, ModelLibrary
from tfcompat._src.saving.saved_model.options import SaveOptions, VariablePolicy
from tfcompat._src.types import dtypes, errors
from tfcompat._src.types.shapes import TensorShape
from tfcompat._src.variables.tracked_resources import Asset, CapturableResource

if TYPE_CHECKING:
    from tfcompat._src.formats.files.paths import Path
    from tfcompat._src.variables.trackable import Trackable, TrackableReference
    from tfcompat._src.variables.variable import Variable

_SAVE_V2_LABEL = "save_v2"
_OLD_DATA_FILES = f"{names.VARIABLES_DIRECTORY}/{names.VARIABLES_FILENAME}.data-*"


class _Export:
    """Builds the `MetaGraphDef` of an object. It writes no file."""

    def __init__(
        self,
        obj: Trackable,
        signatures: Callable[..., object] | Mapping[str, Callable[..., object]] | None,
        options: SaveOptions,
    ) -> None:
        if inside_function():
            raise AssertionError("`tf.saved_model.save` is not supported inside a traced @tf.function.")
        with copies.one_copy_scope(obj):
            self._options, self.contents = options, Contents(obj, signatures)
        self._library = ModelLibrary(bool(options.experimental_custom_gradients))
        self.proto = messages.MetaGraphDef()
        self.serving = serving_graph.ServingGraph(self.contents, self.proto, options)
        objects = self.contents.objects.objects
        saver = serving_graph.checkpoint_functions(self.contents, options.experimental_io_device)
        traces = [each for each in objects if isinstance(each, ConcreteFunction)]
        traces += [each for listed in self.contents.traces.values() for each in listed]
        aliased = _aliased(options.function_aliases)
        self._library.preferred = {each.graph: each.name.decode() for each in (*traces, *saver, *aliased)}
        for each in (*traces, *aliased):
            self._add_trace(each, {})
        for gradient, inner_tensors in self._library.gradients:
            self._add_trace(gradient, inner_tensors)
        with Graph().as_default() as graph:
            self._fill_graph(saver)
        self._fill_objects()
        self._finish(graph, aliased)

    def _add_trace(self, concrete: ConcreteFunction, inner_tensors: dict[int, CapturedTensor]) -> None:
        stored, name = self.proto.object_graph_def.concrete_functions, self._library.add(concrete.graph)
        if name in stored:
            return
        copies.require_one_copy(concrete)
        bound = [
            self.contents.objects.add(inner_tensors[id(each)], "")
            if id(each) in inner_tensors
            else self.contents.bound_input(each, concrete.graph.name)
            for each in captures_of(concrete)
        ]
        function_coding.fill_trace(stored[name], concrete, bound)

    def _fill_graph(self, saver: tuple[ConcreteFunction, ConcreteFunction]) -> None:
        for number in range(len(self.contents.objects.objects)):
            self.serving.tensor(number)
        for key, signature in sorted(self.contents.signatures.items()):
            self.serving.add_signature(key, signature)
        self.serving.add_init_op()
        if not self._options.experimental_skip_saver:
            self.serving.add_saver(*saver)

    def _fill_objects(self) -> None:
        nodes = self.proto.object_graph_def.nodes
        self.contents.objects.fill_edges(nodes)
        for number, obj in enumerate(self.contents.objects.objects):
            self._fill_object(nodes[number], number, obj)
            for name, (saving, restoring) in self.contents.saveables.get(number, {}).items():
                functions = nodes[number].saveable_objects[name]
                functions.save_function, functions.restore_function = saving, restoring

    def _fill_object(self, node: messages.SavedObject, number: int, obj: Any) -> None:
        if isinstance(obj, Function):
            traces = [self._library.add(each.graph) for each in self.contents.traces[id(obj)]]
            function_coding.fill_function(node.function, obj, traces)
        elif isinstance(obj, ConcreteFunction):
            function_coding.fill_bare_function(node.bare_concrete_function, obj, self._library.add(obj.graph))
        elif isinstance(obj, CapturedTensor):
            node.captured_tensor.name, node.captured_tensor.concrete_function = obj
        elif saved_tensors.is_variable(obj):
            _fill_variable(node.variable, obj, self._options.experimental_variable_policy)
        elif isinstance(obj, Tensor):
            node.constant.operation = self.serving.tensors[number].op.name
        elif isinstance(obj, Asset):
            node.asset.asset_file_def_index = self.serving.asset_indices[number]
        elif isinstance(obj, CapturableResource):
            node.resource.device = obj._resource_device
        elif (revived := revived_types.serialize(obj)) is not None:
            node.user_object.CopyFrom(revived)
        else:
            node.user_object.identifier = obj._object_identifier
            node.user_object.version.producer = node.user_object.version.min_consumer = 1

    def _finish(self, graph: Graph, aliased: dict[ConcreteFunction, str]) -> None:
        info = self.proto.meta_info_def
        info.function_aliases.update({self._library.add(each.graph): alias for each, alias in aliased.items()})
        graph_def = graph_export.graph_to_proto(graph, library=self._library)
        if self._options.experimental_debug_stripper:
            _strip_checks(graph_def)
        self.proto.MergeFrom(meta_graph.create_meta_graph_def(graph_def=graph_def, graph=graph, collection_list=[]))
        info.tags.extend([names.SERVING, *(self._options.extra_tags or ())])
        meta_graph.strip_graph_default_valued_attrs(self.proto)


def _fill_variable(proto: messages.SavedVariable, variable: Variable, policy: VariablePolicy) -> None:
    proto.name, proto.trainable = variable._shared_name, variable.trainable
    proto.dtype = dtypes.as_dtype(variable.dtype).base_dtype.as_datatype_enum
    proto.shape.CopyFrom(TensorShape(variable.shape).as_proto())
    for field in ("synchronization", "aggregation"):
        setattr(proto, field, getattr(getattr(variable, field, None), "value", 0))
    if policy is not VariablePolicy.NONE:
        proto.device = variable.device


def _aliased(function_aliases: dict[str, Any]) -> dict[ConcreteFunction, str]:
    aliased = {}
    for alias, given in function_aliases.items():
        traces = given._list_all_concrete_functions() if isinstance(given, Function) else given
        for each in traces if isinstance(traces, list | tuple) else [traces]:
            if not isinstance(each, ConcreteFunction):
                raise TypeError(
                    f"Unsupported type {type(given)}: function_aliases takes tf.functions and their traces."
                )
            aliased[each] = alias
    return aliased


def _strip_checks(graph_def: messages.GraphDef) -> None:
    """Makes assertions and prints do nothing. Their nodes stay, since others wait for them."""
    for function in graph_def.library.function:
        for node in function.node_def:
            if node.op in ("Assert", "PrintV2"):
                node.op = "NoOp"
                node.ClearField("attr")
                node.input[:] = [each for each in node.input if each.startswith("^")]
            elif node.op == "CheckNumerics":
                node.op = "Identity"
                del node.attr["message"]


def save(
    obj: Trackable,
    export_dir: Path,
    signatures: Callable[..., object] | Mapping[str, Callable[..., object]] | None = None,
    options: SaveOptions | None = None,
) -> None:
    """Writes `obj`, with the variables, functions, resources and assets that it reaches, as a SavedModel."""
    metrics.IncrementWriteApi(_SAVE_V2_LABEL)
    save_and_return_nodes(obj, export_dir, signatures, options)
    metrics.IncrementWrite(write_version="2")


def save_and_return_nodes(
    obj: Trackable,
    export_dir: Path,
    signatures: Callable[..., object] | Mapping[str, Callable[..., object]] | None = None,
    options: SaveOptions | None = None,
) -> tuple[list[Any], Mapping[object, tuple[TrackableReference, ...]]]:
    """Saves, and returns the objects in the file's order, with the edges that lead from the root to each."""
    options, folder = options or SaveOptions(), paths.as_text(export_dir)
    # All that can be refused is, before a model that is there already is touched.
    export = _Export(obj, signatures, options)
    model = messages.SavedModel(saved_model_schema_version=names.SAVED_MODEL_SCHEMA_VERSION, meta_graphs=[export.proto])
    for source in export.serving.asset_files.values():
        if not gfile.exists(source):
            raise errors.NotFoundError(None, None, f"The asset {paths.as_text(source)} does not exist.")
    settings = CheckpointOptions(experimental_sharding_callback=options.experimental_sharding_callback)
    gfile.makedirs(folder)
    with (
        paths.os_errors(folder),
        staging.replacing_together(paths.located(folder), names.SAVED_MODEL_FILENAME_PB, _OLD_DATA_FILES) as draft,
        checkpoints.using_format("tensorflow"),
    ):
        gfile.makedirs(saved_model_paths.get_assets_dir(draft))
        builder.copy_assets_to_destination_dir(export.serving.asset_files, draft)
        TrackableSaver(export.contents).save(saved_model_paths.get_variables_path(draft), options=settings)  # type: ignore[arg-type]
        proto_files.write(gfile.join(draft, names.SAVED_MODEL_FILENAME_PB), model, as_text=False)
        fingerprints.write_fingerprint(draft, model, exported_as=folder)
    metrics.SetWritePath(folder)
    return export.contents.objects.objects, export.contents.objects.routes()


def export_meta_graph(
    obj: Trackable,
    filename: Path,
    signatures: Callable[..., object] | Mapping[str, Callable[..., object]] | None = None,
    options: SaveOptions | None = None,
) -> None:
    """Writes only the `MetaGraphDef` that `save` would."""
    proto_files.write(filename, _Export(obj, signatures, options or SaveOptions()).proto, as_text=False)
