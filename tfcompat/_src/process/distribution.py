"""Has `importlib.metadata` know a distribution named `tensorflow`, which libraries ask for before they import it."""

import importlib.metadata
import os
import sys
from pathlib import Path


class _Distribution(importlib.metadata.Distribution):
    def __init__(self, version: str) -> None:
        self._metadata = f"Metadata-Version: 2.1\nName: tensorflow\nVersion: {version}\nSummary: Served by tfcompat\n"

    def read_text(self, filename: str) -> str | None:
        return self._metadata if filename == "METADATA" else None

    def locate_file(self, path: str | os.PathLike[str]) -> Path:
        return Path(__file__).parents[2] / path


def distributions(version: str, context: importlib.metadata.DistributionFinder.Context) -> list[_Distribution]:
    """Only a question by name is answered, so that pip and lists of what is installed do not see it."""
    is_asked = (context.name or "").lower() == "tensorflow" and context.path == sys.path
    return [_Distribution(version)] if is_asked else []
