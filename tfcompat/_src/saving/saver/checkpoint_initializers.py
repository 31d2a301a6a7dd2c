"""`init_from_checkpoint` and `warm_start`: variables whose initializer reads a checkpoint."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.formats.checkpoint import checkpoints
from tfcompat._src.formats.checkpoint.contents import Reader
from tfcompat._src.graph import raw
from tfcompat._src.graph.context import executing_eagerly, get_default_graph
from tfcompat._src.graph.graph_collections import GraphKeys
from tfcompat._src.graph.scopes import device_v1, init_scope
from tfcompat._src.saving.saver import saveables
from tfcompat._src.saving.saver.checkpoint_reader import resolve_prefix
from tfcompat._src.variables.variable import Variable

if TYPE_CHECKING:
    from tfcompat._src.formats.files.paths import Path


def _known_variables() -> dict[str, Any]:
    """Variables by name, with a list for a partitioned one."""
    graph = get_default_graph()
    stored = [each for store in graph.get_collection(("__variable_store",)) for each in store._vars.values()]
    return saveables.op_list_to_dict(stored) if stored else {}


def init_from_checkpoint(ckpt_dir_or_file: Path, assignment_map: Any) -> None:
    """Makes variables start from a checkpoint's tensors.

    The map takes a tensor's name to a variable, its name or its parts, or a scope ("scope/", or "/") to a scope.
    """
    reader = checkpoints.open_reader(resolve_prefix(ckpt_dir_or_file))
    known = _known_variables()
    pairs = sorted(
        assignment_map.items() if hasattr(assignment_map, "items") else assignment_map, key=lambda pair: pair[0]
    )
    work = [pair for key, target in pairs for pair in _matches(key, target, known)]
    for key, variable in work:
        _check(reader, key, variable)
    for key, variable in work:
        for part in _parts(variable):
            _initialize_from(part, reader.prefix, key, "" if part is variable else part._save_slice_info.spec)


def _matches(key: str, target: Any, known: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    if not isinstance(target, str):
        yield key, target
    elif target in known:
        yield key, known[target]
    elif not key.endswith("/"):
        raise ValueError(
            f"Assignment map with scope only name {target.rpartition('/')[0]} should map to scope only {key}. "
            f"Should be 'scope/': 'other_scope/', or {target!r} should name a variable made by get_variable."
        )
    else:
        scope = target.rpartition("/")[0]
        prefix = scope and f"{scope}/"
        for name in sorted(known):
            if name.startswith(prefix):
                yield key.lstrip("/") + name[len(prefix) :], known[name]


def _parts(variable: Any) -> list[Any]:
    return [variable] if isinstance(variable, Variable) else list(variable)


def _check(reader: Reader, key: str, variable: Variable) -> None:
    first = _parts(variable)[0]
    if key not in reader.entries:
        raise ValueError(f"Tensor {key} is not found in {reader.prefix} checkpoint; {first.name} was to start from it.")
    stored = list(reader.entries[key].shape)
    is_slice = not isinstance(variable, Variable)
    if not (list(first._save_slice_info.full_shape) == stored if is_slice else first.shape.is_compatible_with(stored)):
        raise ValueError(
            f"Shape of variable {first.name} ({first.shape}) doesn't match with shape of tensor {key} ({stored}) "
            f"from checkpoint {reader.prefix}."
        )


def _initialize_from(variable: Any, prefix: str, key: str, spec: str) -> None:
    with init_scope(), device_v1(variable.device), device_v1("/cpu:0"):
        (value,) = raw.RestoreV2(prefix, [key], [spec], [variable.dtype.base_dtype], name="checkpoint_initializer")
        (saveable,) = saveables.saveable_objects_for_op(variable, key)
        done = saveable.restore([value], None)
        if not executing_eagerly():
            value.set_shape(variable.shape)
            variable._initializer_op, variable._initial_value = getattr(done, "op", done), value


def warm_start(
    ckpt_to_initialize_from: Path,
    vars_to_warm_start: Any = ".*",
    var_name_to_vocab_info: Any = None,
    var_name_to_prev_var_name: dict[str, str] | None = None,
) -> None:
    """Makes variables start from the tensors of the same names.

    `vars_to_warm_start` is a pattern over trainable variables, a list of patterns over all, or a list of variables.
    """
    if var_name_to_vocab_info:
        raise NotImplementedError("warm_start cannot remap rows to a new vocabulary (var_name_to_vocab_info).")
    chosen = saveables.op_list_to_dict(_chosen(vars_to_warm_start))
    renamed = var_name_to_prev_var_name or {}
    if unused := sorted(renamed.keys() - chosen.keys()):
        raise ValueError(f"You provided variables in var_name_to_prev_var_name that were not used: {unused}.")
    init_from_checkpoint(ckpt_to_initialize_from, [(renamed.get(name, name), each) for name, each in chosen.items()])


def _chosen(wanted: Any) -> Sequence[Any]:
    graph = get_default_graph()
    if wanted is None or isinstance(wanted, str):
        return graph.get_collection(GraphKeys.TRAINABLE_VARIABLES, wanted) if wanted else []
    if all(isinstance(each, str) for each in wanted):
        listed = graph.get_collection(GraphKeys.GLOBAL_VARIABLES)
        return [each for each in listed if any(re.match(pattern, each.name) for pattern in wanted)]
    return list(wanted)
