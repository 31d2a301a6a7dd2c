"""Tells a Keras 2 program from a Keras 3 one: by its spellings, its model files, its pins, or its libraries."""

import ast
import functools
import json
import os
import pkgutil
import re
import sys
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from tfcompat._src.cli import keras_calls, pins
from tfcompat._src.cli.program import Program, Source
from tfcompat._src.keras_bridge import earlier_paths, installed, selection
from tfcompat._src.keras_bridge.selection import Choice
from tfcompat._src.keras_bridge.standalone_era import spellings

LIBRARIES_OF_KERAS_2 = frozenset(
    """gpflow larq neural_structured_learning spektral tensorflow_addons tensorflow_decision_forests tensorflow_gnn
    tensorflow_graphics tensorflow_hub tensorflow_lattice tensorflow_model_optimization tensorflow_privacy
    tensorflow_probability tensorflow_ranking tensorflow_recommenders tf_agents""".split()
)
_LIBRARIES_OF_KERAS_3 = ("keras_hub", "keras_rs")
_NO_LIBRARIES = frozenset({"", "keras", "tensorflow", "tf_keras", "tfcompat", *sys.stdlib_module_names})
_KERAS_NAME = re.compile(
    r"(?P<root>keras|tensorflow(?:\.compat\.v[12]|\.python|\.contrib)?\.keras)(?:\.|$)"
    r"|tensorflow\.(?=(?:optimizers|losses|metrics|initializers)\.)"
)
_BEFORE_TF_KERAS = """legacy.interfaces legacy.layers optimizers.legacy wrappers.scikit_learn utils.multi_gpu_model
    utils.np_utils utils.vis_utils utils.data_utils utils.conv_utils backend.tf backend.image_dim_ordering
    backend.set_image_dim_ordering losses.Reduction.AUTO""".split()
_MOST_PATHS = 200


@functools.cache
def _names() -> dict[str, set[str]]:
    text = (pkgutil.get_data(__package__, "keras_names.txt") or b"").decode()
    sets = {key: set(names) for key, *names in map(str.split, text.splitlines()[1:])}
    sets["only_2"] |= {*earlier_paths.MOVED, *earlier_paths.SOURCES, *_BEFORE_TF_KERAS} - {
        "backend",
        "legacy",
        "preprocessing.image",
    }
    sets["only_3"].discard("__version__")
    return sets


def _keras_of_name(name: str) -> int | None:
    """The only Keras that a dotted name works with."""
    if name.partition(".")[0] in _LIBRARIES_OF_KERAS_3:
        return 3
    if not (match := _KERAS_NAME.match(name)):
        return None
    if match["root"] not in (None, "keras", "tensorflow.keras", "tensorflow.compat.v2.keras"):
        return 2
    parts, names = name[match.end() :].split("."), _names()
    prefixes = {".".join(parts[: end + 1]) for end in range(len(parts))}
    if prefixes & (names["only_2"] | names["not_in_plain_3" if match["root"] == "keras" else "not_in_tf_3"]):
        return 2
    return 3 if prefixes & names["only_3"] else None


def _needs_keras_2(name: str) -> bool:
    library, _, rest = name.partition(".")
    if library == "transformers":
        return bool(re.search(r"\bTF[A-Z]|_tf_", rest))
    return library in LIBRARIES_OF_KERAS_2 or (library not in _NO_LIBRARIES and pins.requires_keras_2(library))


def _used(source: Source) -> Iterator[tuple[str, str]]:
    """Each name that the source needs, and its place."""
    return ((use.name, f"{source.path.name}:{use.line}") for use in source.scan.uses if not use.guarded)


def _mentions_keras(source: Source) -> bool:
    return any(_KERAS_NAME.match(use.name) for use in source.scan.uses)


def uses_keras(program: Program) -> bool:
    """Whether the program's own files name Keras, or a library that stands on it."""
    return any(map(_mentions_keras, program.sources)) or _from_libraries(program) is not None


def has_plain_keras_only(program: Program) -> bool:
    """Whether the program has its layers from `import keras`, and none from `tf.keras`."""
    matches = filter(None, (_KERAS_NAME.match(name) for source in program.sources for name, _ in _used(source)))
    return {match["root"] for match in matches if match["root"] == "keras" or ".layers" in match.string} == {"keras"}


def sign_of_standalone(program: Program) -> str | None:
    """A spelling that only Keras 2.3 and older took, with its place."""
    for source in program.sources:
        for name, place in _used(source):
            if name.startswith("keras.") and not spellings.NAMES.isdisjoint(name.split(".")):
                return f"{name} at {place}"
        for spelling, line in keras_calls.signs_of_standalone(source.tree, source.scan.aliases):
            return f"{spelling} at {source.path.name}:{line}"
    return None


def _from_own_setting(program: Program) -> Choice | None:
    """Programs often set TensorFlow's variable themselves, before they import it."""
    for source in program.sources:
        for statement in source.tree.body:
            if isinstance(statement, (ast.Assign, ast.Expr)):
                texts = {str(each.value) for each in ast.walk(statement) if isinstance(each, ast.Constant)}
                if selection.LEGACY_VARIABLE in texts and (values := texts & selection.LEGACY_VALUES.keys()):
                    place = f"{source.path.name}:{statement.lineno}"
                    return Choice(selection.LEGACY_VALUES[min(values)], f"{selection.LEGACY_VARIABLE} at {place}")
    return None


def _from_spellings(program: Program) -> Choice | None:
    votes: dict[int, dict[str, str]] = {2: {}, 3: {}}
    for source in program.sources:
        for name, place in _used(source):
            if keras := _keras_of_name(name):
                votes[keras].setdefault(re.sub(r"^tensorflow\.", "tf.", name), place)
    for source in program.sources if uses_keras(program) else ():
        for spelling, line in keras_calls.signs_of_keras_2(source.tree, source.scan.aliases):
            votes[2].setdefault(spelling, f"{source.path.name}:{line}")
    keras = 2 if len(votes[2]) > len(votes[3]) else 3
    return next((Choice(keras, f"{spelling} at {place}") for spelling, place in votes[keras].items()), None)


def _keras_of_file(path: Path) -> int | None:
    """The Keras that wrote a model, if the other cannot open it."""
    if os.path.isfile(path / "keras_metadata.pb"):
        return 2
    if path.suffix == ".keras" and os.path.isfile(path) and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return 2 if json.loads(archive.read("metadata.json"))["keras_version"].startswith("2.") else 3
    if path.suffix in (".h5", ".hdf5") and os.path.isfile(path) and installed.has(2):  # Keras 3 opens some of these
        import h5py

        with h5py.File(path) as file:
            version = file.attrs.get("keras_version", "")
        return {"2": 2, "3": 3}.get((version.decode() if isinstance(version, bytes) else version)[:1])
    return None


def _named_paths(program: Program) -> Iterable[str]:
    texts = [argument.rpartition("=")[2] for argument in program.arguments]
    for source in filter(_mentions_keras, program.sources):
        constants = (each.value for each in ast.walk(source.tree) if isinstance(each, ast.Constant))
        texts += [each for each in constants if isinstance(each, str) and re.fullmatch(r"[^\n\0]{1,255}", each)]
    return [text for text in dict.fromkeys(texts) if os.path.exists(text)][:_MOST_PATHS]


def _from_model_files(program: Program) -> Choice | None:
    for path in _named_paths(program):
        try:
            keras = _keras_of_file(Path(path))
        except (OSError, ValueError, KeyError, ImportError, zipfile.BadZipFile):
            continue  # Keras will say what is wrong with it
        if keras:
            return Choice(keras, f"it wrote {path}")
    return None


def _from_pins(program: Program) -> Choice | None:
    found = sorted(pins.nearest(program.folders[0]), key=lambda pin: pin.package)  # Keras's own pin first
    return next((Choice(keras, pin.text) for pin in found if (keras := pin.keras)), None)


def _from_instructions(program: Program) -> Choice | None:
    return next(
        (Choice(keras, pin.text) for pin in pins.in_instructions(program.folders[0]) if (keras := pin.keras)), None
    )


def _from_libraries(program: Program) -> Choice | None:
    used = [each for source in program.sources for each in _used(source)]
    wants_both = any(name.partition(".")[0] == "keras" for name, _ in used)
    for name, place in used:
        if _needs_keras_2(name) or (name.partition(".")[0] == "tf_keras" and not wants_both):
            return Choice(2, f"{name.partition('.')[0]} at {place}")
    return None


@functools.lru_cache(maxsize=1)
def of_program(program: Program) -> Choice | None:
    """The Keras that a program in the 2.x dialect shows that it was written for, if it shows one."""
    readers = (_from_own_setting, _from_spellings, _from_model_files, _from_pins, _from_libraries, _from_instructions)
    return next(filter(None, (reader(program) for reader in readers)), None)
