"""`tf.train.Saver`, and meta graphs that come with one."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tfcompat._src.formats.checkpoint import checkpoints
from tfcompat._src.formats.files import gfile, paths, staging
from tfcompat._src.graph.context import executing_eagerly, get_default_session
from tfcompat._src.graph.scopes import prepend_name_scope, strip_name_scope
from tfcompat._src.process import garbage_collector
from tfcompat._src.process.signals import signals_deferred
from tfcompat._src.protos import messages
from tfcompat._src.saving.graphs import meta_graph
from tfcompat._src.saving.saver import checkpoint_state, saveables, saver_ops
from tfcompat._src.saving.saver.saver_ops import V2, BaseSaverBuilder
from tfcompat._src.types import errors
from tfcompat._src.util import logs
from tfcompat._src.variables.collection import all_saveable_objects

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from tfcompat._src.formats.files.paths import Path
    from tfcompat._src.graph.graph import Graph
    from tfcompat._src.graph.tensor import Tensor
    from tfcompat._src.variables.variable import Variable

OBJECT_GRAPH_KEY = "_CHECKPOINTABLE_OBJECT_GRAPH"
_NAME_FIELDS = ("filename_tensor_name", "save_tensor_name", "restore_op_name")


class Saver:
    """Saves variables under their names, restores them, and keeps the last few checkpoints.

    `var_list` is a list, or a dict by the names to store; by default, all that the graph has when the saver is made.

    >>> v1 = tf.compat.v1
    >>> with tf.Graph().as_default(), v1.Session() as session:
    ...     weight = v1.get_variable("weight", initializer=3.0)
    ...     session.run(weight.initializer)
    ...     path = v1.train.Saver().save(session, "./model", global_step=7)
    >>> path, float(tf.train.load_variable(path, "weight"))
    ('./model-7', 3.0)
    """

    def __init__(
        self,
        var_list: Any = None,
        reshape: bool = False,
        sharded: bool = False,
        max_to_keep: int | None = 5,
        keep_checkpoint_every_n_hours: float = 10000.0,
        name: str | None = None,
        restore_sequentially: bool = False,
        saver_def: messages.SaverDef | None = None,
        builder: BaseSaverBuilder | None = None,
        defer_build: bool = False,
        allow_empty: bool = False,
        write_version: int = V2,
        pad_step_number: bool = False,
        save_relative_paths: bool = False,
        filename: str | None = None,
    ) -> None:
        if defer_build and var_list:
            raise ValueError("If `var_list` is provided then build cannot be deferred. Set defer_build=False.")
        if executing_eagerly() and var_list is None:
            raise RuntimeError("When eager execution is enabled, `var_list` must specify the variables to save.")
        self._var_list, self._reshape, self._sharded, self._name = var_list, reshape, sharded, name
        self._max_to_keep, self._keep_checkpoint_every_n_hours = max_to_keep, keep_checkpoint_every_n_hours
        self._restore_sequentially, self._allow_empty, self._filename = restore_sequentially, allow_empty, filename
        self._pad_step_number, self._save_relative_paths = pad_step_number, save_relative_paths
        self._write_version, self._builder = write_version, builder or BaseSaverBuilder(write_version)
        self.saver_def: messages.SaverDef = saver_def
        self._is_built = self._is_empty = False
        self._saving = threading.RLock()  # or a Supervisor's thread could list an earlier step after the program's last
        self._last_checkpoints: list[tuple[str, float]] = []
        self._created = time.time()
        self._kept_for_good = 0
        if executing_eagerly():
            self._note_emptiness()
        elif not defer_build:
            self.build()

    def _note_emptiness(self) -> None:
        self._is_empty = not self._var_list
        if self._is_empty and not self._allow_empty:
            raise ValueError("No variables to save")

    def build(self) -> None:
        """Adds the ops that save and restore, for a saver made with `defer_build`. A second call does nothing."""
        if executing_eagerly():
            raise RuntimeError("Use save/restore instead of build in eager mode.")
        if self._is_built:
            return
        self._is_built = True
        if self.saver_def is None:
            self._var_list = all_saveable_objects() if self._var_list is None else self._var_list
            self._note_emptiness()
            if self._is_empty:
                return
            self.saver_def = self._builder.build(
                self._var_list, self._reshape, self._sharded, self._max_to_keep, self._keep_checkpoint_every_n_hours,
                self._name, self._restore_sequentially, self._filename,
            )  # fmt: skip
        elif not isinstance(self.saver_def, messages.SaverDef):
            raise ValueError(f"saver_def must be a saver_pb2.SaverDef: {self.saver_def}")
        elif not (self.saver_def.save_tensor_name and self.saver_def.restore_op_name):
            raise ValueError(f"saver_def must specify the save_tensor_name and restore_op_name: {self.saver_def}")
        else:
            self.saver_def = _renamed(self.saver_def, prepend_name_scope, self._name)
            self._write_version = self.saver_def.version

    def as_saver_def(self) -> messages.SaverDef | None:
        """The `SaverDef` that names this saver's ops, or None if it has none."""
        return self.saver_def

    def to_proto(self, export_scope: str | None = None) -> messages.SaverDef | None:
        """The `SaverDef` with names relative to `export_scope`, or None if its ops lie outside."""
        if export_scope is None or self.saver_def is None:
            return self.saver_def
        inside = all(getattr(self.saver_def, field).startswith(export_scope) for field in _NAME_FIELDS)
        return _renamed(self.saver_def, strip_name_scope, export_scope) if inside else None

    @staticmethod
    def from_proto(saver_def: messages.SaverDef, import_scope: str | None = None) -> Saver:
        """A saver that uses the ops that a `SaverDef` names."""
        return Saver(saver_def=saver_def, name=import_scope)

    @property
    def last_checkpoints(self) -> list[str]:
        """The checkpoints that are not deleted yet, oldest first."""
        return [path for path, _ in self._last_checkpoints]

    def set_last_checkpoints(self, last_checkpoints: Sequence[str]) -> None:
        self._last_checkpoints = [(path, np.inf) for path in last_checkpoints]

    def set_last_checkpoints_with_time(self, last_checkpoints_with_time: Sequence[tuple[str, float]]) -> None:
        """Replaces the list of kept checkpoints by pairs of prefix and time, oldest first."""
        self._last_checkpoints = list(last_checkpoints_with_time)

    def recover_last_checkpoints(self, checkpoint_paths: Sequence[str]) -> None:
        """Takes over those of the checkpoints that exist, as if this saver had written them."""
        times = [(path, checkpoint_state.get_checkpoint_mtimes([path])) for path in checkpoint_paths]
        self._last_checkpoints = [(path, found[0]) for path, found in times if found]

    def save(
        self,
        sess: Any,
        save_path: Path,
        global_step: int | Tensor | Variable | None = None,
        latest_filename: str | None = None,
        meta_graph_suffix: str = "meta",
        write_meta_graph: bool = True,
        write_state: bool = True,
        strip_default_attrs: bool = False,
        save_debug_info: bool = False,
    ) -> str | None:
        """Writes a checkpoint and returns its prefix. Older ones are deleted only once it is listed and on the disk."""
        eager = executing_eagerly()
        if not (self._is_built or eager):
            raise RuntimeError("`build()` should be called before save if defer_build==True")
        if not (eager or hasattr(sess, "run")):
            raise TypeError(f"'sess' must be a Session; {sess}")
        # A signal's handler that saves or exits finds no checkpoint written and not yet listed.
        with self._saving, signals_deferred(), garbage_collector.paused():
            prefix = self._prefix(sess, paths.as_text(save_path), global_step, latest_filename or "checkpoint")
            written = None if self._is_empty else self._write(sess, prefix)
            try:
                if write_meta_graph and not eager:
                    with sess.graph.as_default():
                        path = checkpoint_state.meta_graph_filename(prefix, meta_graph_suffix)
                        self.export_meta_graph(
                            path, strip_default_attrs=strip_default_attrs, save_debug_info=save_debug_info
                        )
            finally:
                if write_state and written is not None:
                    self._record(written, latest_filename, meta_graph_suffix)
        return written

    def _prefix(self, sess: Any, save_path: str, global_step: Any, latest_filename: str) -> str:
        if os.path.dirname(latest_filename):
            raise ValueError("'latest_filename' must not contain path components")
        if global_step is None:
            if os.path.basename(save_path) == latest_filename and not self._sharded:
                raise ValueError(f"'latest_filename' collides with 'save_path': '{latest_filename}' and '{save_path}'")
            return save_path
        if not (isinstance(global_step, int | np.integer) or executing_eagerly()):
            global_step = sess.run(global_step)
        return f"{save_path}-{int(global_step):08d}" if self._pad_step_number else f"{save_path}-{int(global_step)}"

    def _write(self, sess: Any, prefix: str) -> str:
        try:
            if executing_eagerly():
                listed = saveables.validate_and_slice_inputs(self._var_list)
                return paths.as_text(self._builder.save(prefix, listed, self._sharded).numpy())
            return paths.as_text(
                sess.run(self.saver_def.save_tensor_name, {self.saver_def.filename_tensor_name: prefix})
            )
        except (errors.FailedPreconditionError, errors.NotFoundError) as error:
            if gfile.isdir(os.path.dirname(prefix) or ".") or "uninitialized" in error.message:
                raise
            raise ValueError(f"Parent directory of {prefix} doesn't exist, can't save.") from error

    def _record(self, written: str, latest_filename: str | None, meta_graph_suffix: str) -> None:
        settings = self.saver_def
        limit = self._max_to_keep if settings is None else settings.max_to_keep
        hours = self._keep_checkpoint_every_n_hours if settings is None else settings.keep_checkpoint_every_n_hours
        dropped, folder = None, os.path.dirname(written)
        state_file = checkpoint_state.state_path(folder, latest_filename)
        with staging.locked(paths.located(state_file)):
            if limit:
                same = os.path.abspath(written)
                self._last_checkpoints = [each for each in self._last_checkpoints if os.path.abspath(each[0]) != same]
                self._last_checkpoints.append((written, time.time()))
                dropped = self._last_checkpoints.pop(0) if len(self._last_checkpoints) > limit else None
            checkpoint_state.update_checkpoint_state_internal(
                folder, written, self.last_checkpoints, latest_filename, self._save_relative_paths
            )
        if dropped is None:
            return
        if dropped[1] > self._created + (self._kept_for_good + 1) * hours * 3600:
            self._kept_for_good += 1
            return
        checkpoints.flush(written, state_file, checkpoint_state.meta_graph_filename(written, meta_graph_suffix))
        try:
            checkpoint_state.remove_checkpoint(dropped[0], self._write_version, meta_graph_suffix)
        except (errors.OpError, OSError) as error:
            logs.warning("Could not delete the old checkpoint %s: %s", dropped[0], error)

    def restore(self, sess: Any, save_path: Path | None) -> None:
        """Sets the variables from a checkpoint. If that fails, none has changed."""
        if self._is_empty:
            return
        if save_path is None:
            raise ValueError("Can't load save_path when it is None.")
        prefix = checkpoints.prefix_of(save_path)
        if not checkpoints.exists(prefix):
            raise ValueError(
                f"The passed save_path is not a valid checkpoint: {prefix}{checkpoints.what_to_pass(prefix)}"
            )
        logs.info("Restoring parameters from %s", prefix)
        try:
            self._restore(sess, prefix)
        except errors.NotFoundError as error:
            by_object = self._by_object_keys(prefix)
            if by_object is None:
                raise _explained(error, "a Variable name or other graph key that is missing") from None
            logs.warning("Restoring an object-based checkpoint using a name-based saver, by the variables' names.")
            by_object._restore(sess, prefix)
        except errors.InvalidArgumentError as error:
            raise _explained(error, "a mismatch between the current graph and the graph") from None

    def _restore(self, sess: Any, prefix: str) -> None:
        if executing_eagerly():
            self._builder.restore(prefix, saveables.validate_and_slice_inputs(self._var_list), self._reshape)
            return
        sess = sess or get_default_session()
        with garbage_collector.paused(), checkpoints.opened(prefix) as reader:
            saver_ops.check_restore(sess.graph.as_graph_element(self.saver_def.restore_op_name), reader)
            sess.run(self.saver_def.restore_op_name, {self.saver_def.filename_tensor_name: prefix})

    def _by_object_keys(self, prefix: str) -> Saver | None:
        """A saver for the same variables under the keys of a `tf.train.Checkpoint`, if that wrote them all."""
        keys = object_graph_key_mapping(prefix) if OBJECT_GRAPH_KEY in checkpoints.open_reader(prefix).entries else {}
        variables = all_saveable_objects() if self._var_list is None and keys else self._var_list or []
        named: Any = variables if hasattr(variables, "items") else saveables.op_list_to_dict(variables)
        if not keys or not named or not keys.keys() >= named.keys():
            return None
        return Saver({keys[name]: variable for name, variable in named.items()}, reshape=self._reshape)

    def export_meta_graph(
        self,
        filename: Path | None = None,
        collection_list: Sequence[str] | None = None,
        as_text: bool = False,
        export_scope: str | None = None,
        clear_devices: bool = False,
        clear_extraneous_savers: bool = False,
        strip_default_attrs: bool = False,
        save_debug_info: bool = False,
    ) -> messages.MetaGraphDef:
        """The default graph with this saver as a `MetaGraphDef`, also written to `filename` if there is one."""
        return export_meta_graph(
            filename, None, None, self.saver_def, collection_list, as_text, None, export_scope, clear_devices,
            clear_extraneous_savers, strip_default_attrs, save_debug_info,
        )  # fmt: skip


def _renamed(
    saver_def: messages.SaverDef, rename: Callable[[str, str | None], str], scope: str | None
) -> messages.SaverDef:
    copy = messages.SaverDef()
    copy.CopyFrom(saver_def)
    for field in _NAME_FIELDS:
        setattr(copy, field, rename(getattr(copy, field), scope))
    return copy


def _explained(error: errors.OpError, cause: str) -> errors.OpError:
    message = f"Restoring from checkpoint failed. This is most likely due to {cause} from the checkpoint."
    return type(error)(None, error.op, f"{message} Original error:\n\n{error.message}")


def object_graph_key_mapping(checkpoint_path: Path) -> dict[str, str]:
    """The checkpoint key of each variable name in an object-based checkpoint."""
    graph = messages.TrackableObjectGraph.FromString(
        checkpoints.open_reader(checkpoint_path).read(OBJECT_GRAPH_KEY)[()]
    )
    return {each.full_name: each.checkpoint_key for node in graph.nodes for each in node.attributes}


def export_meta_graph(
    filename: Path | None = None,
    meta_info_def: Message | None = None,
    graph_def: messages.GraphDef | None = None,
    saver_def: messages.SaverDef | None = None,
    collection_list: Sequence[str] | None = None,
    as_text: bool = False,
    graph: Graph | None = None,
    export_scope: str | None = None,
    clear_devices: bool = False,
    clear_extraneous_savers: bool = False,
    strip_default_attrs: bool = False,
    save_debug_info: bool = False,
    **kwargs: Any,
) -> messages.MetaGraphDef:
    """The graph with its collections as a `MetaGraphDef`, also written to `filename` if there is one."""
    if executing_eagerly() and (graph_def is None or graph is None):
        raise RuntimeError("Exporting/importing meta graphs is not supported when eager execution is enabled.")
    return meta_graph.export_scoped_meta_graph(
        filename, graph_def, graph, export_scope, as_text, clear_devices=clear_devices, saver_def=saver_def,
        clear_extraneous_savers=clear_extraneous_savers, strip_default_attrs=strip_default_attrs,
        save_debug_info=save_debug_info, meta_info_def=meta_info_def, collection_list=collection_list, **kwargs,
    )[0]  # fmt: skip
