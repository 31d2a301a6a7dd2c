"""Answers programs' questions about the library itself."""

import collections
import functools
import re
import sys
from collections.abc import Sequence
from typing import Any

from tfcompat._src.graph.tensor import SymbolicTensor
from tfcompat._src.names import api_exports, records, table


def get_build_info() -> dict[str, bool]:
    """Which accelerators this installation can use: `is_cuda_build` is true when JAX has a GPU."""
    from tfcompat._src.testing import environment

    built_with = {"cuda": environment.is_gpu_available(), "rocm": False, "tensorrt": False}
    return collections.OrderedDict((f"is_{name}_build", value) for name, value in built_with.items())


def is_symbolic_tensor(tensor: object) -> bool:
    """Whether `tensor` is a node's output in a graph, and so has no value yet."""
    return isinstance(tensor, SymbolicTensor)


def make_all(module_name: str, doc_string_modules: Sequence[object] | None = None) -> list[str]:
    """The names of a module that its docstring, or those of other modules, marks as `@@name`."""
    module = sys.modules[module_name]
    docs = "\n".join(each.__doc__ or "" for each in doc_string_modules or [module])
    marked = re.findall(r"(?m)^@@(\w+)$", docs)
    return [name for name in dict.fromkeys(marked) if hasattr(module, name)]


def remove_undocumented(
    module_name: str,
    allowed_exception_list: Sequence[str] | None = None,
    doc_string_modules: Sequence[object] | None = None,
) -> None:
    """Deletes the public names of a module that are neither marked as `@@name` nor allowed."""
    kept = {*make_all(module_name, doc_string_modules), *(allowed_exception_list or ())}
    members = vars(sys.modules[module_name])
    for name in [name for name in members if name not in kept and not name.startswith("_")]:
        del members[name]


def get_canonical_name_for_symbol(
    symbol: object, api_name: str = "tensorflow", add_prefix_to_v1_names: bool = False
) -> str | None:
    """A public name of a function or class, without `tf.`: from version 2 if it has one."""
    if name := api_exports.exported_name(symbol, api_name, add_prefix_to_v1_names):
        return name
    for root in ("v2", "v1") if api_name == "tensorflow" else ():
        names = [
            f"{path}.{name}".partition(".")[2]
            for path, targets in table.NAMES.items()
            if path.partition(".")[0] == root and "__internal__" not in path
            for name, target in targets.items()
            if _loaded(target) is symbol is not None
        ]
        if names:
            prefix = "compat.v1." if root == "v1" and add_prefix_to_v1_names else ""
            preferred = records.read("canonical_names.txt")[root]
            return prefix + max(names, key=lambda name: (name in preferred, name.count(".")))
    return None


def _loaded(target: table.Target) -> Any:
    """A symbol in hand comes from a module that is imported already."""
    parts = target.attribute.split(".")
    return functools.reduce(
        lambda holder, part: getattr(holder, "__dict__", {}).get(part), parts, sys.modules.get(target.module)
    )
