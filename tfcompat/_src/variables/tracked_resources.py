"""Trackable things beside variables that functions capture: resources, such as tables, and asset files."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import Any

from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import device_v1, init_scope
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DType
from tfcompat._src.variables.trackable import Trackable


class ResourceTracker:
    """Lists the resources made within a `resource_tracker_scope`."""

    def __init__(self) -> None:
        self.resources: list[Any] = []

    def add_resource(self, resource: TrackableResource) -> None:
        self.resources.append(resource)


_trackers: list[ResourceTracker] = []


@contextlib.contextmanager
def resource_tracker_scope(resource_tracker: ResourceTracker) -> Iterator[None]:
    _trackers.append(resource_tracker)
    try:
        yield
    finally:
        _trackers.pop()


class CapturableResource(Trackable):
    """Owns a resource handle. A SavedModel holds traces of the three methods that subclasses define."""

    _resource_handle: Tensor | None = None
    _resource_device = ""

    def __init__(self, device: str = "") -> None:
        self._resource_device = device

    def _create_resource(self) -> Tensor:
        """Makes the resource and returns its handle."""
        raise NotImplementedError("TrackableResource._create_resource not implemented.")

    def _initialize(self) -> object:
        """Fills the resource, if it needs that."""

    def _destroy_resource(self) -> object:
        """Frees the resource, if it needs that."""

    @property
    def resource_handle(self) -> Tensor:
        if self._resource_handle is None:
            with device_v1(self._resource_device):
                self._resource_handle = self._create_resource()
        return self._resource_handle


class TrackableResource(CapturableResource):
    """A resource that also tells the active trackers about itself."""

    def __init__(self, device: str = "") -> None:
        for tracker in _trackers:
            tracker.add_resource(self)
        super().__init__(device)


class Asset(Trackable):
    """A file that is copied into a SavedModel. As a tensor it is the file's path, wherever the model now is."""

    def __init__(self, path: str | bytes | os.PathLike[str] | Tensor) -> None:
        with init_scope():
            path = os.fspath(path) if isinstance(path, os.PathLike) else path
            self._path = convert(path, dtypes.string, "asset_path")

    @property
    def asset_path(self) -> Tensor:
        return self._path

    def __tf_tensor__(self, dtype: DType | None = None, name: str | None = None) -> Tensor:
        return convert(self._path, dtype)
