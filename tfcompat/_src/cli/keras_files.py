"""Recognises Keras's `.h5` and `.keras` files by their content, and reads their layers and weights without Keras."""

import contextlib
import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, NamedTuple

from tfcompat._src.types import errors

_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_ARCHIVE_WEIGHTS = "model.weights.h5"
_LARGEST_CONFIG = 1 << 28
HDF5, ARCHIVE = "an HDF5 file, the format of Keras's .h5", "a Keras model in the .keras format"


class Contents(NamedTuple):
    """What a file says of itself. A file of weights alone has no layers."""

    version: str
    layers: list[tuple[str, str]]  # name and class
    weights: dict[str, tuple[str, list[int]]] | None  # dtype and shape; None without h5py
    value: str | None = None  # of the weight that was asked for


def kind_of(path: Path) -> str | None:
    """HDF5, ARCHIVE, or None for anything else, which includes what cannot be read."""
    with contextlib.suppress(OSError, zipfile.BadZipFile):
        if path.is_file():
            with path.open("rb") as file:
                if (start := file.read(len(_HDF5_SIGNATURE))) == _HDF5_SIGNATURE:
                    return HDF5
            if start.startswith(b"PK"):
                with zipfile.ZipFile(path) as archive:
                    return ARCHIVE if {"config.json", "metadata.json"} <= set(archive.namelist()) else None
    return None


def refuse(path: Path, wanted: str, advice: str) -> None:
    """Raises if this is one of Keras's files, for a command that takes something else."""
    if kind := kind_of(path):
        message = f"{path} is {kind}, not {wanted}. Keras opens it with `load_model` or `load_weights`. {advice}"
        raise errors.InvalidArgumentError(None, None, message)


def _layers(config: object) -> Iterator[tuple[str, str]]:
    own = config.get("config") if isinstance(config, dict) else None
    listed = own.get("layers") if isinstance(own, dict) else own  # the first Sequential models hold just the list
    for layer in listed if isinstance(listed, list) else ():
        if isinstance(layer, dict) and isinstance(settings := layer.get("config"), dict):
            yield str(settings.get("name", "")), str(layer.get("class_name"))


def _text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _read_hdf5(source: Path | IO[bytes], wanted: str | None) -> Contents:
    try:
        import h5py
    except ImportError:
        return Contents("", [], None)
    with h5py.File(source, "r") as file:
        found: dict[str, h5py.Dataset] = {}
        file.visititems(lambda name, item: found.update({name: item} if isinstance(item, h5py.Dataset) else {}))
        if wanted is not None and wanted not in found:
            raise errors.NotFoundError(None, None, f"The file holds no weight called {wanted!r}.")
        attrs: Mapping[str, object] = file.attrs
        return Contents(
            _text(attrs.get("keras_version", "")),
            list(_layers(json.loads(_text(attrs.get("model_config", "{}"))))),
            {name: (each.dtype.name, list(each.shape or ())) for name, each in found.items()},
            None if wanted is None else str(found[wanted][()]),
        )


def _read_archive(path: Path, wanted: str | None) -> Contents:
    with zipfile.ZipFile(path) as archive:
        if max(archive.getinfo(name).file_size for name in ("config.json", "metadata.json")) > _LARGEST_CONFIG:
            raise ValueError(f"its description is larger than {_LARGEST_CONFIG} bytes")
        config, metadata = (json.loads(archive.read(name)) for name in ("config.json", "metadata.json"))
        contents = Contents("", [], {})
        if _ARCHIVE_WEIGHTS in archive.namelist():
            with archive.open(_ARCHIVE_WEIGHTS) as weights:
                contents = _read_hdf5(weights, wanted)
    version = metadata.get("keras_version", "") if isinstance(metadata, dict) else ""
    return contents._replace(version=str(version), layers=list(_layers(config)))


def read(path: Path, wanted: str | None = None) -> Contents:
    """The contents of a file for which `kind_of` has an answer, with the value of the weight `wanted`."""
    try:
        return (_read_hdf5 if kind_of(path) == HDF5 else _read_archive)(path, wanted)
    except (OSError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise errors.DataLossError(None, None, f"{path} is {kind_of(path)}, but cannot be read: {error}") from None
