"""Writes cli/keras_names.txt, the names that only one Keras has, from the installed tf-keras and Keras 3."""

import ast
import importlib.util
from pathlib import Path

TARGET = Path(__file__).parents[1] / "tfcompat/_src/cli/keras_names.txt"
HEADER = "# Written by tools/record_keras_names.py. Each line is a set, then names; a name stands for those below it.\n"


def names_in(package: str, folder: str = "") -> set[str]:
    """The dotted names of a generated API, read from its `__init__.py` files."""
    root = Path(importlib.util.find_spec(package).origin).parent / folder
    names = set()
    for file in root.rglob("__init__.py"):
        path = file.parent.relative_to(root).parts
        if not {"src", "_tf_keras"} & set(path):
            imports = (node for node in ast.parse(file.read_bytes()).body if isinstance(node, ast.ImportFrom))
            names |= {".".join([*path, alias.asname or alias.name]) for node in imports for alias in node.names}
    return {name for name in names if not name.startswith("_tf_keras")}


def shortest(names: set[str]) -> str:
    return " ".join(sorted(name for name in names if name.rpartition(".")[0] not in names))


def main() -> None:
    keras_2 = names_in("tf_keras", "api/_v1/keras") | names_in("tf_keras", "api/_v2/keras")
    plain_3 = names_in("keras")
    tf_3 = names_in("keras", "_tf_keras/keras") | {name for name in plain_3 if name.startswith("saving")}
    keras_3 = plain_3 | tf_3
    sets = {"only_2": keras_2 - keras_3, "only_3": keras_3 - keras_2, "not_in_plain_3": keras_2 & keras_3 - plain_3}
    sets["not_in_tf_3"] = keras_2 & keras_3 - tf_3
    TARGET.write_text(HEADER + "".join(f"{key} {shortest(names)}\n" for key, names in sets.items()))


if __name__ == "__main__":
    main()
