"""Finding and parsing a SavedModel's files, and loading one of its meta graphs into a Session."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from tfcompat._src.formats.checkpoint import checkpoints
from tfcompat._src.formats.files import gfile, paths
from tfcompat._src.graph.context import get_default_graph
from tfcompat._src.graph.scopes import prepend_name_scope
from tfcompat._src.protos import messages
from tfcompat._src.saving import metrics
from tfcompat._src.saving import saved_model_constants as names
from tfcompat._src.saving.graphs import meta_graph, proto_files
from tfcompat._src.saving.saved_model import signature_defs
from tfcompat._src.saving.saved_model_paths import contains_saved_model, get_assets_dir, get_variables_path
from tfcompat._src.saving.saver import meta_graph_import
from tfcompat._src.types import errors

if TYPE_CHECKING:
    from tfcompat._src.formats.files.paths import Path
    from tfcompat._src.graph.context import Runner
    from tfcompat._src.graph.graph import Graph, Operation
    from tfcompat._src.graph.tensor import Tensor
    from tfcompat._src.saving.saver.saver import Saver

_LOADER_LABEL = "loader"


def asset_path(export_dir: Path, filename: str) -> str:
    """Where an asset is. Refuses a name that leads out of the model's folder."""
    if os.path.isabs(filename) or ".." in filename.replace("\\", "/").split("/"):
        raise ValueError(
            f"The SavedModel in {paths.as_text(export_dir)} names an asset outside its folder: {filename!r}"
        )
    return gfile.join(get_assets_dir(export_dir), filename)


def parse_saved_model(export_dir: Path) -> messages.SavedModel:
    """The `SavedModel` message in a folder."""
    for name, as_text in ((names.SAVED_MODEL_FILENAME_PB, False), (names.SAVED_MODEL_FILENAME_PBTXT, True)):
        if gfile.exists(path := gfile.join(export_dir, name)):
            return proto_files.read(path, messages.SavedModel, as_text)
    folder = paths.as_text(export_dir)
    nearby = [
        os.path.dirname(folder),
        *(gfile.join(folder, each) for each in sorted(gfile.listdir(folder) if gfile.isdir(folder) else ())),
    ]
    hint = next((f" Pass the folder {each!r}." for each in nearby if contains_saved_model(each)), "")
    raise OSError(f"SavedModel file does not exist at: {folder}{os.sep}{{saved_model.pbtxt|saved_model.pb}}.{hint}")


def asset_file_defs(meta_graph_def: messages.MetaGraphDef) -> list[Any]:
    """The assets of a meta graph, wherever its version lists them."""
    if meta_graph_def.asset_file_def or names.ASSETS_KEY not in meta_graph_def.collection_def:
        return list(meta_graph_def.asset_file_def)
    return [
        messages.AssetFileDef.FromString(each.value)
        for each in meta_graph_def.collection_def[names.ASSETS_KEY].any_list.value
    ]


def get_asset_tensors(
    export_dir: Path, meta_graph_def_to_load: messages.MetaGraphDef, import_scope: str | None = None
) -> dict[str, bytes]:
    """What to feed so that the graph finds its assets in this folder."""
    return {
        prepend_name_scope(asset.tensor_info.name, import_scope): os.fsencode(asset_path(export_dir, asset.filename))
        for asset in asset_file_defs(meta_graph_def_to_load)
    }


def _special_op(
    meta_graph_def: messages.MetaGraphDef, signature_key: str, collection_keys: list[str], import_scope: str | None
) -> Operation | Tensor | None:
    if signature_key in meta_graph_def.signature_def:
        signature = meta_graph_def.signature_def[signature_key]
        return signature_defs.load_op_from_signature_def(signature, signature_key, import_scope)
    for key in collection_keys:
        if key in meta_graph_def.collection_def:
            listed = meta_graph_def.collection_def[key].node_list.value
            if len(listed) != 1:
                raise RuntimeError(
                    f"Expected exactly one SavedModel op in the collection {key}, but found {len(listed)}."
                )
            return get_default_graph().as_graph_element(prepend_name_scope(listed[0], import_scope))
    return None


def get_init_op(meta_graph_def: messages.MetaGraphDef, import_scope: str | None = None) -> Operation | Tensor | None:
    keys = [names.MAIN_OP_KEY, names.LEGACY_INIT_OP_KEY]
    return _special_op(meta_graph_def, names.INIT_OP_SIGNATURE_KEY, keys, import_scope)


def get_train_op(meta_graph_def: messages.MetaGraphDef, import_scope: str | None = None) -> Operation | Tensor | None:
    return _special_op(meta_graph_def, names.TRAIN_OP_SIGNATURE_KEY, [names.TRAIN_OP_KEY], import_scope)


def _stamp(export_dir: Path) -> tuple[int, int] | None:
    with contextlib.suppress(errors.OpError):
        return gfile.stat(gfile.join(export_dir, names.SAVED_MODEL_FILENAME_PB))[:2]
    return None


class SavedModelLoader:
    """Loads a SavedModel step by step: graph, variables, then the op that initializes the rest."""

    def __init__(self, export_dir: Path) -> None:
        self.export_dir, self.variables_path = export_dir, get_variables_path(export_dir)
        self._stamp = _stamp(export_dir)
        self.saved_model = parse_saved_model(export_dir)

    def was_replaced(self) -> bool:
        """Whether the folder has another model by now, so that variables read from it may not be this graph's."""
        return _stamp(self.export_dir) != self._stamp

    def get_meta_graph_def_from_tags(self, tags: Iterable[str]) -> messages.MetaGraphDef:
        available = [set(each.meta_info_def.tags) for each in self.saved_model.meta_graphs]
        if set(tags) not in available:
            raise RuntimeError(
                f"MetaGraphDef associated with tags {str(tags).strip('[]')} could not be found in SavedModel, with "
                f"available tags '{available}'. Use `tfcompat inspect` to see what it holds."
            )
        return self.saved_model.meta_graphs[available.index(set(tags))]

    def load_graph(
        self, graph: Graph, tags: Iterable[str], import_scope: str | None = None, **saver_kwargs: Any
    ) -> tuple[Any, Any]:
        """Returns the meta graph's saver, and the `return_elements` if any were asked for."""
        with graph.as_default():
            return meta_graph_import.import_with_return_elements(
                self.get_meta_graph_def_from_tags(tags), import_scope=import_scope, **saver_kwargs
            )

    def restore_variables(self, sess: Runner, saver: Saver | None, import_scope: str | None = None) -> None:
        if saver is None:
            return
        if not checkpoints.exists(self.variables_path):
            raise errors.NotFoundError(
                None, None, f"The SavedModel's variables are missing: {self.variables_path}.index"
            )
        with sess.graph.as_default():
            saver.restore(sess, self.variables_path)
        if self.was_replaced():
            message = f"The SavedModel in {paths.as_text(self.export_dir)} was replaced while it was loaded. Try again."
            raise errors.AbortedError(None, None, message)

    def run_init_ops(self, sess: Runner, tags: Iterable[str], import_scope: str | None = None) -> None:
        meta_graph_def = self.get_meta_graph_def_from_tags(tags)
        with sess.graph.as_default():
            assets = get_asset_tensors(self.export_dir, meta_graph_def, import_scope)
            if (init_op := get_init_op(meta_graph_def, import_scope)) is not None:
                sess.run(init_op, assets)

    def load(
        self, sess: Runner, tags: Iterable[str], import_scope: str | None = None, **saver_kwargs: Any
    ) -> messages.MetaGraphDef:
        """Returns the `MetaGraphDef`, with default attributes filled in."""
        metrics.IncrementReadApi(_LOADER_LABEL)
        self.restore_variables(sess, self.load_graph(sess.graph, tags, import_scope, **saver_kwargs)[0], import_scope)
        self.run_init_ops(sess, tags, import_scope)
        meta_graph_def = self.get_meta_graph_def_from_tags(tags)
        meta_graph.add_default_attrs(meta_graph_def.graph_def)
        has_objects = len(self.saved_model.meta_graphs) == 1 and meta_graph_def.HasField("object_graph_def")
        metrics.IncrementRead(write_version="2" if has_objects else "1")
        return meta_graph_def


def load(
    sess: Runner, tags: Iterable[str], export_dir: Path, import_scope: str | None = None, **saver_kwargs: Any
) -> messages.MetaGraphDef:
    """Loads the meta graph with exactly these tags into the session, and returns it."""
    return SavedModelLoader(export_dir).load(sess, tags, import_scope, **saver_kwargs)
