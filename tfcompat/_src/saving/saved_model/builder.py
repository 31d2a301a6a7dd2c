"""Writing a SavedModel from a Session: the builder and `simple_save`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.formats.checkpoint import checkpoints
from tfcompat._src.formats.files import gfile, paths
from tfcompat._src.graph import raw
from tfcompat._src.graph.context import get_default_graph
from tfcompat._src.graph.graph_collections import GraphKeys
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.scopes import control_dependencies
from tfcompat._src.graph.tensor import SymbolicTensor
from tfcompat._src.protos import messages
from tfcompat._src.saving import metrics, saved_model_paths
from tfcompat._src.saving import saved_model_constants as names
from tfcompat._src.saving.graphs import proto_files
from tfcompat._src.saving.saved_model import fingerprints, loader, signature_defs
from tfcompat._src.saving.saver.saver import Saver
from tfcompat._src.types import dtypes
from tfcompat._src.variables.collection import all_saveable_objects, local_variables_initializer

if TYPE_CHECKING:
    from tfcompat._src.formats.files.paths import Path
    from tfcompat._src.graph.context import Runner
    from tfcompat._src.graph.tensor import Tensor

_SAVE_BUILDER_LABEL = "save_v1_builder"


def get_asset_filename_to_add(asset_filepath: Path, asset_filename_map: dict[str, Any]) -> str:
    """The asset's own file name, with a number after it if a different file has taken that."""
    name = base = os.path.basename(paths.as_text(asset_filepath))
    count = 0
    while name in asset_filename_map and not gfile.same_content(asset_filepath, asset_filename_map[name]):
        count += 1
        name = f"{base}_{count}"
    return name


def copy_assets_to_destination_dir(asset_filename_map: dict[str, Any], destination_dir: Path) -> None:
    for name, source in asset_filename_map.items():
        gfile.makedirs(saved_model_paths.get_assets_dir(destination_dir))
        gfile.copy(source, loader.asset_path(destination_dir, name), overwrite=True)


def _asset_source(tensor: Tensor) -> bytes:
    if not (isinstance(tensor, SymbolicTensor) and tensor.op.type == "Const" and tensor.dtype is dtypes.string):
        raise TypeError(f"Asset path tensor {tensor!r} must be a constant Tensor of dtype string.")
    if tensor.dims != ():
        raise TypeError(f"Asset path tensor {tensor!r} must be a scalar.")
    return tensor.op.attrs["value"].item()


def _check_tensor_info(info: messages.TensorInfo) -> None:
    encoding = info.WhichOneof("encoding")
    if encoding is None or (encoding != "composite_tensor" and not info.dtype):
        raise AssertionError(f"Every TensorInfo in a SignatureDef needs a name or other encoding, and a dtype: {info}")
    for component in info.composite_tensor.components:
        _check_tensor_info(component)


class SavedModelBuilder:
    """Collects meta graphs that share one set of variables, then writes them with `save`."""

    def __init__(self, export_dir: Path) -> None:
        self._export_dir = paths.as_text(export_dir)
        if gfile.isdir(export_dir) and gfile.listdir(export_dir):
            raise AssertionError(
                f"Export directory {self._export_dir} already exists, and isn't empty. Choose another."
            )
        gfile.makedirs(export_dir)
        self._saved_model = messages.SavedModel(saved_model_schema_version=names.SAVED_MODEL_SCHEMA_VERSION)
        self._has_saved_variables = False
        self._assets: dict[str, bytes] = {}

    def add_meta_graph(
        self,
        tags: Iterable[str],
        signature_def_map: Mapping[str, messages.SignatureDef] | None = None,
        assets_collection: Sequence[Tensor] | None = None,
        legacy_init_op: Operation | None = None,
        clear_devices: bool = False,
        main_op: Operation | None = None,
        strip_default_attrs: bool = False,
        saver: Saver | None = None,
    ) -> None:
        """Adds the default graph, which uses the variables that are saved already."""
        if not self._has_saved_variables:
            raise AssertionError("Graph state has not been saved yet. Call `add_meta_graph_and_variables()` first.")
        init_op = legacy_init_op if main_op is None else main_op
        self._add(None, tags, signature_def_map, assets_collection, init_op, clear_devices, strip_default_attrs, saver)

    def add_meta_graph_and_variables(
        self,
        sess: Runner,
        tags: Iterable[str],
        signature_def_map: Mapping[str, messages.SignatureDef] | None = None,
        assets_collection: Sequence[Tensor] | None = None,
        legacy_init_op: Operation | None = None,
        clear_devices: bool = False,
        main_op: Any = None,
        strip_default_attrs: bool = False,
        saver: Saver | None = None,
    ) -> None:
        if self._has_saved_variables:
            raise AssertionError("Graph state has already been saved. Call `add_meta_graph()` instead.")
        init_op = legacy_init_op if main_op is None else main_op
        with sess.graph.as_default():
            self._add(
                sess, tags, signature_def_map, assets_collection, init_op, clear_devices, strip_default_attrs, saver
            )
        self._has_saved_variables = True

    def _add(
        self,
        sess: Runner | None,
        tags: Iterable[str],
        signatures: Mapping[str, messages.SignatureDef] | None,
        assets: Sequence[Tensor] | None,
        init_op: Operation | None,
        clear_devices: bool,
        strip_default_attrs: bool,
        saver: Saver | None,
    ) -> None:
        for key, signature in (signatures or {}).items():
            if key in (names.INIT_OP_SIGNATURE_KEY, names.TRAIN_OP_SIGNATURE_KEY):
                raise KeyError(f"SignatureDef map key {key!r} is reserved for SavedModel's own use.")
            for info in (*signature.inputs.values(), *signature.outputs.values()):
                _check_tensor_info(info)
        self._add_init_op(init_op)
        listed = [self._add_asset(tensor) for tensor in assets or ()]
        saver = saver or Saver(all_saveable_objects(), sharded=True, allow_empty=True)
        if sess is not None:
            gfile.makedirs(saved_model_paths.get_variables_dir(self._export_dir))
            with checkpoints.using_format("tensorflow"):
                saver.save(
                    sess,
                    saved_model_paths.get_variables_path(self._export_dir),
                    write_meta_graph=False,
                    write_state=False,
                )
        proto = saver.export_meta_graph(clear_devices=clear_devices, strip_default_attrs=strip_default_attrs)
        proto.meta_info_def.tags.extend(tags)
        proto.collection_def.pop(names.ASSETS_KEY, None)
        for asset in listed:
            proto.collection_def[names.ASSETS_KEY].any_list.value.add().Pack(asset)
        for key, signature in (signatures or {}).items():
            proto.signature_def[key].CopyFrom(signature)
        self._saved_model.meta_graphs.append(proto)

    def _add_init_op(self, init_op: Operation | None) -> None:
        if init_op is None:
            return
        if not isinstance(init_op, Operation):
            raise TypeError(f"Expected {init_op!r} to be an Operation.")
        for key in (names.MAIN_OP_KEY, names.LEGACY_INIT_OP_KEY):
            if get_default_graph().get_collection(key):
                raise ValueError(f"Graph already contains one or more main ops under the collection {key}.")
        get_default_graph().add_to_collection(names.MAIN_OP_KEY, init_op)

    def _add_asset(self, tensor: Tensor) -> messages.AssetFileDef:
        source = _asset_source(tensor)
        name = get_asset_filename_to_add(source, self._assets)
        self._assets[name] = source
        copy_assets_to_destination_dir({name: source}, self._export_dir)
        return messages.AssetFileDef(filename=name, tensor_info={"name": tensor.name})

    def _add_train_op(self, train_op: Operation | Tensor | None) -> None:
        if train_op is not None:
            get_default_graph().add_to_collection(names.TRAIN_OP_KEY, train_op)

    def save(
        self,
        as_text: bool = False,
        experimental_image_format: bool = False,
        experimental_image_writer_options: object = None,
    ) -> bytes:
        """Writes `saved_model.pb` or `saved_model.pbtxt`, and returns its path."""
        if experimental_image_format:
            raise NotImplementedError("The chunked SavedModel image format is not supported.")
        metrics.IncrementWriteApi(_SAVE_BUILDER_LABEL)
        gfile.makedirs(self._export_dir)
        path = gfile.join(
            self._export_dir, names.SAVED_MODEL_FILENAME_PBTXT if as_text else names.SAVED_MODEL_FILENAME_PB
        )
        proto_files.write(path, self._saved_model, as_text)
        if self._saved_model.meta_graphs and not as_text:
            fingerprints.write_fingerprint(self._export_dir, self._saved_model)
        metrics.IncrementWrite(write_version="1")
        return os.fsencode(path)


def simple_save(
    session: Runner,
    export_dir: Path,
    inputs: dict[str, Tensor],
    outputs: dict[str, Tensor],
    legacy_init_op: Operation | None = None,
) -> None:
    """Writes a SavedModel for serving, with one prediction signature."""
    builder = SavedModelBuilder(export_dir)
    with session.graph.as_default():
        signatures = {names.DEFAULT_SERVING_SIGNATURE_DEF_KEY: signature_defs.predict_signature_def(inputs, outputs)}
    assets = session.graph.get_collection(GraphKeys.ASSET_FILEPATHS)
    builder.add_meta_graph_and_variables(
        session, [names.SERVING], signatures, assets, legacy_init_op, clear_devices=True
    )
    builder.save()


def main_op() -> Operation:
    """An op that initializes every variable and table."""
    graph = get_default_graph()
    variables = [each.initializer for each in graph.get_collection(GraphKeys.GLOBAL_VARIABLES)]
    with control_dependencies(
        [*variables, local_variables_initializer(), *graph.get_collection(GraphKeys.TABLE_INITIALIZERS)]
    ):
        return raw.NoOp(name="group_deps")


def main_op_with_restore(restore_op_name: str) -> Operation:
    """An op that runs `main_op` and the named restore op."""
    with control_dependencies([main_op(), restore_op_name]):
        return raw.NoOp(name="group_deps")
