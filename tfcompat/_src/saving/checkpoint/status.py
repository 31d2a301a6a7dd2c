"""What `restore` returns: assertions about how much matched, and in a graph the ops to run."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

from tfcompat._src.formats.checkpoint.contents import Reader
from tfcompat._src.graph.context import executing_eagerly, get_default_session
from tfcompat._src.graph.scopes import init_scope
from tfcompat._src.saving.checkpoint import graph_view, restoring, saved_tensors
from tfcompat._src.saving.checkpoint.graph_view import ObjectGraphView
from tfcompat._src.saving.checkpoint.saved_tensors import SavedValue
from tfcompat._src.saving.saver import saveables
from tfcompat._src.saving.saver.saver import Saver

if TYPE_CHECKING:
    from tfcompat._src.graph.context import Runner
    from tfcompat._src.variables.trackable import Trackable

_COUNTER = re.compile(r"(.*/)?save_counter(_\d+)?")  # a Saver's checkpoint need not hold it


_session_providers: list[Callable[[], Runner]] = []


def register_session_provider(session_provider: Callable[[], Runner]) -> None:
    """Names a function whose Session checkpoints use in graph mode when none is the default. Keras 2 gives its own."""
    _session_providers[:] = [session_provider]


def get_session(session: Runner | None = None) -> Runner:
    session = session or get_default_session() or next((each() for each in _session_providers), None)
    if session is None:
        raise RuntimeError("A checkpoint needs a Session in graph mode: create a session and make it the default.")
    return session


def _some(objects: list[Any]) -> str:
    return ", ".join(getattr(each, "name", None) or repr(each) for each in objects[:10]) + ", ..." * (len(objects) > 10)


class RestoreStatus:
    def __init__(self, view: ObjectGraphView, restore_uid: int) -> None:
        self._view, self._restore_uid = view, restore_uid
        # The view holds its objects weakly, and the assertions may be made after the checkpoint is gone.
        self._kept = view.root, view.attached_to(view.root)

    def expect_partial(self) -> Self:
        return self

    def _initialize_the_rest(self, session: Runner | None) -> None:
        objects = self._view.graph().objects
        left = [each for each in objects if getattr(each, "_self_update_uid", -1) < self._restore_uid]
        get_session(session).run([op for each in left if (op := getattr(each, "initializer", None)) is not None])


class InitializationOnlyStatus(RestoreStatus):
    """The status of `restore(None)`."""

    def assert_consumed(self) -> Self:
        raise AssertionError("No checkpoint specified (save_path=None); nothing is being restored.")

    assert_existing_objects_matched = assert_nontrivial_match = assert_consumed

    def run_restore_ops(self, session: Runner | None = None) -> None:
        self.assert_consumed()

    def initialize_or_restore(self, session: Runner | None = None) -> None:
        if not executing_eagerly():
            self._initialize_the_rest(session)


class CheckpointLoadStatus(RestoreStatus):
    """The status of a restore from an object-based checkpoint."""

    def __init__(self, restore: restoring.Restore) -> None:
        super().__init__(restore.view, restore.restore_uid)
        self._checkpoint = restore

    def _unmatched(self) -> list[Any]:
        bound = set(map(id, self._checkpoint.bound_objects()))
        objects = self._view.descendants() if self._checkpoint.skips_slots else self._view.graph().objects
        return [each for each in objects if id(each) not in bound and saved_tensors.has_values(each)]

    def assert_existing_objects_matched(self) -> Self:
        """Raises AssertionError if an object that exists now got no value."""
        if unmatched := self._unmatched():
            raise AssertionError(
                f"Found {len(unmatched)} Python objects that were not bound to checkpointed values: {_some(unmatched)}"
            )
        return self

    def assert_consumed(self) -> Self:
        """Also raises AssertionError if a value in the checkpoint has no object."""
        self.assert_existing_objects_matched()
        report = self._checkpoint.report
        names = graph_view.stored_paths(report.nodes)
        for number, node in enumerate(report.nodes):
            if node.attributes and number not in report.matched:
                raise AssertionError(f"Unresolved object in checkpoint {names.get(number)}: {node}")
        if report.unused:
            listed = "\n".join(f"{names.get(number)}: {unused}" for number, unused in report.unused.items())
            raise AssertionError(f"Unused attributes in these objects (only the checkpoint has them):\n{listed}")
        return self

    def assert_nontrivial_match(self) -> Self:
        """Raises AssertionError if only the root matched."""
        if len(self._checkpoint.bound_objects()) > 1:
            return self
        if unmatched := self._unmatched():
            raise AssertionError(f"Nothing except the root object matched a checkpointed value: {_some(unmatched)}")
        raise AssertionError(f"Nothing to load. No dependencies have been added to {self._view.root} yet.")

    def expect_partial(self) -> Self:
        """Silences the warning about values that are never restored."""
        self._checkpoint.report.expect_partial = True
        return self

    def run_restore_ops(self, session: Runner | None = None) -> None:
        if not executing_eagerly() and self._checkpoint.restore_ops:
            get_session(session).run(self._checkpoint.restore_ops, self._checkpoint.feed_dict)

    def initialize_or_restore(self, session: Runner | None = None) -> None:
        if not executing_eagerly():
            self.run_restore_ops(session)
            self._initialize_the_rest(session)


class NameRestore:
    """A restore from a `Saver`'s checkpoint, in which variables find their values by name."""

    def __init__(self, reader: Reader) -> None:
        self.reader, self.restore_uid = reader, restoring.uid()
        self.missing: list[str] = []
        self.pending: list[SavedValue] | None = None

    def eager_restore(self, obj: Any) -> None:
        found = []
        for name, parts in named_saveables(obj).items():
            if all(spec.name in self.reader.entries for part in parts for spec in part.specs):
                is_whole = saved_tensors.is_plain_variable(obj) and not obj._save_slice_info
                found.append(
                    saved_tensors.of_variable(obj, name) if is_whole else saved_tensors.of_saveables(obj, {}, parts)
                )
            elif not _COUNTER.fullmatch(name):
                self.missing.append(name)
        if self.pending is None:
            self.assign(found)
        else:
            self.pending += found

    def assign(self, found: list[SavedValue]) -> None:
        restoring.check_shapes(self.reader, found)
        with init_scope():
            restoring.restore_now(self.reader, found)


def named_saveables(obj: Trackable) -> dict[str, list[Any]]:
    if not saved_tensors.has_values(obj) or not isinstance(getattr(obj, "name", None), str):
        return {}
    named = saveables.op_list_to_dict([obj])
    return {name: list(saveables.saveable_objects_for_op(item, name)) for name, item in named.items()}


class NameBasedSaverStatus(RestoreStatus):
    """The status of a restore from a name-based checkpoint."""

    def __init__(self, reader: Reader, view: ObjectGraphView) -> None:
        self._checkpoint = restore = NameRestore(reader)
        super().__init__(view, restore.restore_uid)
        if not executing_eagerly():
            return
        objects, restore.pending = view.graph().objects, []
        for each in objects:
            restore.eager_restore(each)
        found, restore.pending = restore.pending, None
        restore.assign(found)
        for each in objects:
            each._maybe_initialize_trackable()
            each._name_based_restores.add(restore)
            object.__setattr__(each, "_self_update_uid", restore.restore_uid)

    def _wanted(self) -> list[Any]:
        objects = [each for each in self._view.graph().objects if saved_tensors.has_values(each)]
        return [each for each in objects if not _COUNTER.fullmatch(saved_tensors.full_name(each))]

    def assert_consumed(self) -> Self:
        if self._checkpoint.missing:
            raise AssertionError(f"Some objects had attributes which were not restored: {self._checkpoint.missing}")
        if left := [each for each in self._wanted() if getattr(each, "_self_update_uid", -1) < self._restore_uid]:
            raise AssertionError(f"Object not restored: {_some(left)}")
        return self

    assert_existing_objects_matched = assert_nontrivial_match = assert_consumed

    def run_restore_ops(self, session: Runner | None = None) -> None:
        if executing_eagerly():
            return
        wanted = self._wanted()
        Saver(wanted, allow_empty=True).restore(get_session(session), self._checkpoint.reader.prefix)
        for each in wanted:
            each._maybe_initialize_trackable()
            object.__setattr__(each, "_self_update_uid", self._restore_uid)

    initialize_or_restore = run_restore_ops


def streaming_restore(status: Any, session: Runner | None = None) -> None:
    """In a graph, runs a status's restore ops now, and later ones as they are made."""
    if executing_eagerly():
        return
    if not isinstance(status, CheckpointLoadStatus):
        raise NotImplementedError("Streaming restore not supported from name-based checkpoints when graph building.")
    session, feeds = get_session(session), status._checkpoint.feed_dict
    status.run_restore_ops(session)
    status._checkpoint.new_restore_ops_callback = lambda ops: session.run(ops, feeds)
