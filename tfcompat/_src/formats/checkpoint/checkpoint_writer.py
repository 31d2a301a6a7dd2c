"""Replacing the checkpoint under a prefix. If that fails or is killed, the old one or the new one is whole.

Orbax writes a whole checkpoint into a hidden folder, and its files are then published under the prefix.
"""

import contextlib
import functools
import os
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence

from tfcompat._src.formats.checkpoint import bundle, checkpoints, orbax_setting, orbax_store, write_threads
from tfcompat._src.formats.checkpoint.contents import Item, Reader
from tfcompat._src.formats.checkpoint.write_threads import WriteThread
from tfcompat._src.formats.files import gfile, paths, staging
from tfcompat._src.formats.files.paths import Path
from tfcompat._src.process.signals import signals_deferred
from tfcompat._src.util import logs

Shards = Sequence[Sequence[Item]]
Action = Callable[[], None]


def write(prefix: Path, items: Sequence[Item], format: str | None = None) -> None:
    """Writes a checkpoint, in the process's format unless another is given."""
    write_shards(prefix, [items], format)


def write_shards(prefix: Path, shards: Shards, format: str | None = None) -> None:
    """Like `write`, with a data file for each list of items where the format has data files."""
    _start(prefix, shards, format, in_background=False)


def write_in_background(prefix: Path, shards: Shards, record: Action, afterwards: Action) -> WriteThread | None:
    """Returns before the files are written, unless Python is exiting. The values must not change meanwhile.

    Once the checkpoint is in place the thread calls `record`, for which readers in this process wait, and `afterwards`.
    """
    return _start(prefix, shards, None, True, record, afterwards)


def write_checked(prefix: Path, items: Sequence[Item], format: str, check: Callable[[Reader], None]) -> None:
    """Like `write`, but `check` reads the new checkpoint, and may raise, before the old one goes.

    It is for commands: it runs on this thread, and Ctrl-C stops it.
    """
    with _replacing(
        _prepared(paths.local(prefix) if format == "orbax" else prefix), prefix, interruptible=True
    ) as staged:
        os.mkdir(os.path.dirname(staged))
        orbax_store.write(staged, items) if format == "orbax" else bundle.write(staged, [items])
        check(checkpoints.open_reader(staged))


def merge(prefixes: Sequence[Path], prefix: Path) -> None:
    """Makes one checkpoint of several that hold different tensors or slices, and deletes them."""
    path, readers = _prepared(prefix), [checkpoints.open_reader(each) for each in prefixes]
    bundles = [reader for reader in readers if isinstance(reader, bundle.BundleReader)]
    if len(bundles) == len(readers):
        with _replacing(path, prefix) as staged:
            os.mkdir(os.path.dirname(staged))
            bundle.merge(bundles, staged)
    else:
        write(path, [item for reader in readers for item in reader.items()], "orbax")
    for reader in readers:
        if _prepared(reader.prefix) != path:
            checkpoints.delete(reader.prefix)


def _prepared(prefix: Path) -> str:
    """The prefix as an absolute path in a folder that exists, once earlier writes there have ended."""
    folder, name = os.path.split(path := paths.located(prefix))
    write_threads.wait_beside(path)
    gfile.makedirs(folder)
    return os.path.join(paths.canonical(folder), name)


def _start(
    prefix: Path, shards: Shards, format: str | None, in_background: bool,
    record: Action = lambda: None, afterwards: Action = lambda: None,
) -> WriteThread | None:  # fmt: skip
    as_tree = checkpoints.checked_format(format or checkpoints.checkpoint_format()) == "orbax"
    path = _prepared(prefix)
    if as_tree and paths.is_remote(path):
        logs.warning("An Orbax tree needs a local disk; %s is in plain files.", path)
        as_tree = False

    def write_with(through_orbax: Callable[[str, Shards, Action | None], None] | None, leave: Action | None) -> None:
        with _replacing(path, prefix) as staged:
            if not (through_orbax and _ran(functools.partial(through_orbax, staged, shards, leave))):
                if as_tree:
                    logs.warning("Orbax cannot write a tree at exit or after a fork; %s is in plain files.", path)
                os.makedirs(os.path.dirname(staged), exist_ok=True)
                bundle.write(staged, shards)
        record()

    with signals_deferred():
        if not threading.main_thread().is_alive() or (as_tree and orbax_store.is_in_forked_child()):
            write_with(None, None)
            afterwards()
            return None
        orbax_setting.load_orbax()
        from tfcompat._src.formats.checkpoint.orbax_handler import save_shards  # slow to import

        # Even a plain save has a thread, because Orbax drops the event loop of the thread that calls it.
        save = _save_tree if as_tree else save_shards
        thread = WriteThread(path, lambda leave: write_with(save, leave if in_background else None), afterwards)
        thread.begin()
        return thread


def _ran(save: Action) -> bool:
    """False if the main thread ended meanwhile, so that Orbax's threads refused the work."""
    try:
        save()
    except RuntimeError as error:
        if "shutdown" not in str(error):
            raise
        return False
    return True


def _save_tree(staged: str, shards: Shards, leave: Action | None) -> None:
    os.mkdir(os.path.dirname(staged))
    if leave is not None:
        leave()
    orbax_store.write(staged, [item for shard in shards for item in shard])


@contextlib.contextmanager
def _replacing(path: str, given: Path, interruptible: bool = False) -> Iterator[str]:
    """A prefix in a folder that is yet to be made. The checkpoint written there then replaces the one at `path`."""
    if paths.is_remote(path):
        with paths.os_errors(given), tempfile.TemporaryDirectory(prefix="tfcompat-upload-") as work:
            yield (staged := os.path.join(work, "new", "model"))
            with staging.locked(path, interruptible):
                checkpoints.remove_all_but(path, bundle.upload(staged, path))
        return
    with paths.os_errors(given), staging.locked(path, interruptible):
        for abandoned in staging.folders_beside(path):
            paths.remove(abandoned)
        work = staging.new_folder(path)
        try:
            yield (staged := os.path.join(work, "new", "model"))
            if replaces := os.path.exists(f"{path}.index"):
                paths.flush_all(os.path.dirname(staged))
            is_tree = orbax_store.is_index(f"{staged}.index")
            kept = orbax_store.publish(staged, path) if is_tree else bundle.publish(staged, path)
            if replaces:
                paths.flush(os.path.dirname(path))
            checkpoints.remove_all_but(path, kept)
        finally:
            paths.remove(work)
