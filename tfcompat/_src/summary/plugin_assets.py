"""Files that a graph carries for a TensorBoard plugin; `FileWriter` stores them beside its events."""

from __future__ import annotations

import abc
from typing import TYPE_CHECKING

from tfcompat._src.graph.context import get_default_graph

if TYPE_CHECKING:
    from tfcompat._src.graph.graph import Graph

_ASSETS = ("__plugin_assets",)


class PluginAsset(abc.ABC):
    plugin_name: str | None = None

    @abc.abstractmethod
    def assets(self) -> dict[str, str]:
        """File names and their contents."""


def get_all_plugin_assets(graph: Graph | None = None) -> list[PluginAsset]:
    return (graph or get_default_graph()).get_collection(_ASSETS)


def get_plugin_asset(plugin_asset_cls: type[PluginAsset], graph: Graph | None = None) -> PluginAsset:
    """The graph's one instance of the class."""
    if not plugin_asset_cls.plugin_name:
        raise ValueError(f"Class {plugin_asset_cls.__name__} has no plugin_name")
    for asset in get_all_plugin_assets(graph):
        if asset.plugin_name == plugin_asset_cls.plugin_name:
            if not isinstance(asset, plugin_asset_cls):
                raise ValueError(f"{type(asset).__name__} already has the plugin name {asset.plugin_name}")
            return asset
    asset = plugin_asset_cls()
    (graph or get_default_graph()).add_to_collection(_ASSETS, asset)
    return asset
