"""Preparing files out of sight, one writer at a time, and putting several in place at once."""

import contextlib
import fcntl
import fnmatch
import glob
import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator

from tfcompat._src.formats.files import paths, remote, remote_streams
from tfcompat._src.process.signals import signals_deferred


def _hidden(path: str) -> str:
    """Programs copy and delete `PREFIX*`, which must not match unfinished files."""
    folder, name = os.path.split(path)
    return os.path.join(folder, f".{name}")


def lockable(path: str) -> str:
    """A store has no locks, so a remote path has a local stand-in, at which the writers of one machine take turns."""
    if not remote.is_url(path):
        return path
    digest = hashlib.sha256(os.fsencode(remote.normalized(path))).hexdigest()[:32]
    return os.path.join(tempfile.gettempdir(), f"tfcompat-{os.getuid()}-{digest}")


def _lock(path: str) -> int:
    """Unlike with the filelock package, the holder may remove the file, so that none stays among the checkpoints."""
    while True:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            with contextlib.suppress(FileNotFoundError):  # its last holder removed it
                if os.path.samestat(os.fstat(descriptor), os.stat(path)):
                    return descriptor
        except BaseException:
            os.close(descriptor)
            raise
        os.close(descriptor)


@contextlib.contextmanager
def locked(path: str, interruptible: bool = False) -> Iterator[None]:
    """Keeps other threads and processes from writing `path`. Where the file system has no locks, it does not."""
    lock_path, descriptor = f"{_hidden(lockable(path))}.lock", None
    # A signal's handler that saved would wait for its own thread.
    with contextlib.nullcontext() if interruptible else signals_deferred():
        with contextlib.suppress(OSError):
            descriptor = _lock(lock_path)
        try:
            yield
        finally:
            with contextlib.suppress(OSError):
                os.remove(lock_path)
            if descriptor is not None:
                fcntl.flock(descriptor, fcntl.LOCK_UN)  # closing is not enough if a child was forked meanwhile
                os.close(descriptor)


def new_folder(path: str) -> str:
    """Makes a hidden folder beside `path`."""
    folder = paths.temporary_name(_hidden(path))
    os.mkdir(folder)
    return folder


def folders_beside(path: str) -> list[str]:
    """What `new_folder` made and nobody removed. To one who holds the lock, these are what killed writers left."""
    parent, name = os.path.split(_hidden(path))
    own = re.compile(re.escape(name) + r"\.tempstate[0-9a-f]{16}")
    return [os.path.join(parent, each) for each in paths.names_in(parent) if own.fullmatch(each)]


def duplicate(source: str, target: str, flushed: bool = False) -> None:
    """Gives a file a second name, or else copies it."""
    paths.remove(target)
    if remote.is_url(source):
        with open(target, "wb") as file:
            return remote_streams.download(source, file)
    try:
        os.link(os.path.realpath(source), target)
    except OSError:
        shutil.copyfile(source, target)
        if flushed:
            paths.flush(target)


@contextlib.contextmanager
def replacing_together(folder: str, main_file: str, obsolete: str) -> Iterator[str]:
    """A folder to fill, whose files then replace their namesakes in `folder`, all at one moment.

    Other files stay, except those that match the pattern `obsolete`.

    Each name first becomes a symbolic link to its old file, by way of one link. That one is turned to the new files,
    and these then take the links' places. Without links, `main_file` is absent for as long as the rest is mixed.
    """
    if remote.is_url(folder):
        with tempfile.TemporaryDirectory(prefix="tfcompat-upload-") as draft:
            yield draft
            _upload_together(draft, remote.normalized(folder), main_file, obsolete)
        return
    folder = os.path.realpath(folder)
    anchor = os.path.join(folder, main_file)
    with locked(anchor):
        for abandoned in folders_beside(anchor):
            _settle(folder, abandoned)
        work = new_folder(anchor)
        try:
            os.mkdir(new := os.path.join(work, "new"))
            yield new
            for parent, _, _ in os.walk(new):
                os.makedirs(os.path.join(folder, os.path.relpath(parent, new)), exist_ok=True)
            names = sorted(_files_in(new), key=lambda name: name == main_file)
            if replaces := any(os.path.exists(os.path.join(folder, name)) for name in names):
                paths.flush_all(new)
            if replaces and _try_link("old", os.path.join(work, "live")):
                _switch(folder, work, names)
            else:
                paths.remove(anchor)
                for name in names:
                    shutil.move(os.path.join(new, name), os.path.join(folder, name))
        finally:
            _settle(folder, work)
        for name in set(glob.glob(obsolete, root_dir=folder)).difference(names):
            paths.remove(os.path.join(folder, name))


def _upload_together(draft: str, folder: str, main_file: str, obsolete: str) -> None:
    """Old files are touched only once the store has all the new ones, in a hidden folder that outlasts a failure."""
    names = sorted(remote.markers_last(_files_in(draft)), key=lambda name: name == main_file)
    anchor = f"{folder}/{main_file}"
    with locked(anchor):
        for parent, _, _ in os.walk(draft):
            remote.make_folders(f"{folder}/{os.path.relpath(parent, draft)}")
        hidden = paths.temporary_name(_hidden(anchor)) if paths.exists(anchor) else None
        for name in names:
            remote.upload(os.path.join(draft, name), f"{hidden or folder}/{name}")
        if hidden is not None:
            remote.remove_file(anchor)
            for name in names:
                remote.copy(f"{hidden}/{name}", f"{folder}/{name}")
        for spent in folders_beside(anchor):
            remote.remove_folder(spent)
        for name in set(fnmatch.filter(remote.files_below(folder), obsolete)).difference(names):
            remote.remove_file(f"{folder}/{name}")


def _files_in(folder: str) -> list[str]:
    return [os.path.relpath(os.path.join(at, name), folder) for at, _, names in os.walk(folder) for name in names]


def _try_link(destination: str, path: str) -> bool:
    try:
        os.symlink(destination, path)
    except OSError:
        return False
    return True


def _switch(folder: str, work: str, names: list[str]) -> None:
    for name in names:
        if os.path.exists(target := os.path.join(folder, name)):
            os.makedirs(os.path.dirname(kept := os.path.join(work, "old", name)), exist_ok=True)
            duplicate(target, kept, flushed=True)
    for name in names:
        target = os.path.join(folder, name)
        os.symlink(_link_text(target, work, name), _spare_name(target, work))
        os.replace(_spare_name(target, work), target)
    os.symlink("new", os.path.join(work, "next"))
    os.replace(os.path.join(work, "next"), os.path.join(work, "live"))


def _link_text(target: str, work: str, name: str) -> str:
    return os.path.relpath(os.path.join(work, "live", name), os.path.realpath(os.path.dirname(target)))


def _spare_name(target: str, work: str) -> str:
    return _hidden(target) + os.path.splitext(work)[1] + ".link"


def _settle(folder: str, work: str) -> None:
    """Replaces each link into `work` by the file that it shows, and removes `work`."""
    changed = set()
    for name in _files_in(os.path.join(work, "new")):
        target = os.path.join(folder, name)
        paths.remove(spare := _spare_name(target, work))
        if os.path.islink(target) and os.readlink(target) == _link_text(target, work, name):
            changed.add(os.path.dirname(target))
            if os.path.exists(target):
                duplicate(target, spare, flushed=True)
                os.replace(spare, target)
            else:
                os.remove(target)
    paths.flush(*changed)
    paths.remove(work)
