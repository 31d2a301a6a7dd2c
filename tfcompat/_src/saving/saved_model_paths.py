"""Where things are in a SavedModel's folder."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfcompat._src.formats.files import gfile
from tfcompat._src.saving import saved_model_constants as names

if TYPE_CHECKING:
    from tfcompat._src.formats.files.paths import Path


def get_variables_dir(export_dir: Path) -> str:
    return gfile.join(export_dir, names.VARIABLES_DIRECTORY)


def get_variables_path(export_dir: Path) -> str:
    return gfile.join(get_variables_dir(export_dir), names.VARIABLES_FILENAME)


def get_assets_dir(export_dir: Path) -> str:
    return gfile.join(export_dir, names.ASSETS_DIRECTORY)


def contains_saved_model(export_dir: Path) -> bool:
    """Whether the folder has a saved_model.pb or saved_model.pbtxt. The file is not read."""
    files = (names.SAVED_MODEL_FILENAME_PB, names.SAVED_MODEL_FILENAME_PBTXT)
    return any(gfile.exists(gfile.join(export_dir, name)) for name in files)
