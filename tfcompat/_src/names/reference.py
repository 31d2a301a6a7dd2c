"""Which public names real TensorFlow 2.21 and 1.15 have, for error messages and `tfcompat check`."""

import functools

from tfcompat._src.names import records, table

_NOWHERE = "TensorFlow has no such name either"
_ONLY_IN_COMPAT = "TensorFlow 2.21 has it only as"


@functools.cache
def names() -> dict[str, frozenset[str]]:
    """The names in each namespace, by table path. `tf1` paths hold only what `v1` lacks."""
    return {path: frozenset(members) for path, members in records.read("tensorflow_names.txt").items()}


def has(root: str, dotted: str) -> bool:
    """Whether TensorFlow has the name `dotted` under the root `v2`, `v1` or `tf1` (which includes `v1`)."""
    path, _, name = f"{root}.{dotted}".rpartition(".")
    return name in names().get(path, ()) or (root == "tf1" and has("v1", dotted))


def explain_missing(paths: tuple[str, ...], name: str) -> str:
    """One sentence on whether TensorFlow has a name that the namespace at `paths` lacks, and where."""
    root, dot, rest = paths[0].partition(".")
    if root == "own":
        return explain_missing(paths[1:], name)
    if root not in ("v2", "v1", "tf1"):
        return "tfcompat has only part of TensorFlow's private modules"
    dotted = f"{rest}{dot}{name}"
    if has(root, dotted):
        return "TensorFlow has this name, but tfcompat does not implement it"
    if root == "v2" and has("v1", dotted):
        return f"{_ONLY_IN_COMPAT} tf.compat.v1.{dotted}; TensorFlow 1 programs run with `--tf 1`"
    if has("tf1", dotted):
        ours = name in table.NAMES.get(f"tf1{dot}{rest}", ()) or table.has_child(f"tf1{dot}{rest}", name)
        advice = "use `--tf 1` or `import tfcompat.v1`" if ours else "tfcompat does not implement it"
        return f"Only TensorFlow 1.15 has this name; {advice}"
    if has("v2", dotted):
        return f"TensorFlow has it only in version 2, as tf.compat.v2.{dotted}"
    return _NOWHERE


def lacks_it_too(explanation: str) -> bool:
    """Whether an explanation says that the name fails on TensorFlow as well."""
    return _NOWHERE in explanation or _ONLY_IN_COMPAT in explanation
