"""Prepares the folder of JAX's persistent compilation cache: private, bounded and free of damaged entries.

JAX writes an entry in place and never replaces one, so an entry cut short by a kill or a full disk would be
warned about and compiled again in every later run.
"""

import contextlib
import os
import sys
import warnings
import zlib
from pathlib import Path

import jax

_LIMIT_BYTES = 2**30
_JAX_MIN_COMPILE_SECONDS = 1.0
_LEDGER = "checked"  # the entries found whole, so that each is read for this only once
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def configure() -> None:
    """Turns the cache on, unless the user has given JAX a folder or there is no place for a private one."""
    if jax.config.jax_compilation_cache_dir is not None:
        return
    try:
        if (folder := _private_folder()) is None:
            return
        _tidy(folder)
    except OSError:
        return  # a read-only home only costs compile time
    jax.config.update("jax_compilation_cache_dir", str(folder))
    # Nothing can be done about a full disk, or a program nested too deeply for XLA to read back.
    warnings.filterwarnings("ignore", r"Error (writing persistent compilation cache|reading .*Failed to parse seriali)")
    is_default = jax.config.jax_persistent_cache_min_compile_time_secs == _JAX_MIN_COMPILE_SECONDS
    if is_default and "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS" not in os.environ:
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.0)


def _private_folder() -> Path | None:
    """Entries hold a model's constants, and machine code that is run: no other user may read or write them."""
    base = Path(os.environ.get("XDG_CACHE_HOME", ""))
    if not base.is_absolute():
        home = Path(os.path.expanduser("~"))
        if not (home.is_absolute() and home.is_dir()) or home == home.parent:
            return None
        base = home / ".cache"
    folder = base / "tfcompat"
    folder.mkdir(0o700, parents=True, exist_ok=True)
    if not _is_ours(folder.stat()):
        return None
    folder.chmod(0o700)
    return folder if os.access(folder, os.W_OK) else None


def _is_ours(status: os.stat_result) -> bool:
    return os.name != "posix" or status.st_uid == os.geteuid()


def _tidy(folder: Path) -> None:
    """Deletes damaged and foreign entries, and if the rest are over the limit, the oldest down to half of it."""
    entries = {}
    for path in folder.glob("*-cache"):
        with contextlib.suppress(FileNotFoundError):  # another process is tidying too
            entries[path] = path.lstat()
    excess = sum(status.st_size for status in entries.values())
    excess = excess - _LIMIT_BYTES // 2 if excess > _LIMIT_BYTES else 0
    ledger = folder / _LEDGER
    known = set(ledger.read_text("utf-8", "replace").splitlines()) if ledger.exists() else set()
    whole = set()
    for path, status in sorted(entries.items(), key=lambda entry: entry[1].st_mtime):
        line = f"{path.name} {status.st_size} {status.st_mtime_ns}"
        if excess <= 0 and _is_ours(status) and (line in known or _is_whole(path)):
            whole.add(line)
        else:
            path.unlink(missing_ok=True)
            excess -= status.st_size
    if whole != known:
        ledger.write_text("\n".join(whole), "utf-8")


def _is_whole(path: Path) -> bool:
    """JAX compresses with Zstandard if it could import that, and otherwise with zlib."""
    try:
        data = path.read_bytes()
        if data.startswith(_ZSTD_MAGIC):
            (sys.modules.get("compression.zstd") or sys.modules["zstandard"]).decompress(data)
        else:
            zlib.decompress(data)
    except Exception:  # each library has its own error
        return False
    return True
