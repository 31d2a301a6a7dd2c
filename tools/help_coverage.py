"""The public functions and classes that have no help: python tools/help_coverage.py [FOLDER...]"""

import collections
import inspect
import sys

from tfcompat._src.names import namespace, table

_PUBLIC_ROOTS = ("v2", "v1", "tf1", "own")
_SOURCE = "tfcompat._src."


def public_objects():
    """Each of tfcompat's own public functions and classes, by its module and its name there."""
    table.load()
    targets = {
        target
        for path, names in table.NAMES.items()
        for name, target in names.items()
        if path.partition(".")[0] in _PUBLIC_ROOTS and not name.startswith("_")
    }
    ours = [each for each in targets if each.module.startswith(_SOURCE) and not each.is_switch]
    skipped = (f"{_SOURCE}keras_bridge", f"{_SOURCE}protos")  # Keras's and protobuf's classes
    values = {each[:2]: namespace.resolve(each) for each in sorted(ours) if not each.module.startswith(skipped)}
    return {place: value for place, value in values.items() if callable(value)}


def has_help(value):
    """Whether it has a text of its own, not one inherited from its class or base."""
    text = vars(value).get("__doc__") if inspect.isclass(value) else value.__doc__
    is_automatic = (text or "").startswith(f"{getattr(value, '__name__', '')}(")  # a record's or an op's signature
    return bool(text) and not is_automatic and (inspect.isclass(value) or text != type(value).__doc__)


if __name__ == "__main__":
    folders = tuple(_SOURCE + folder.replace("/", ".") for folder in sys.argv[1:] or [""])
    chosen = {place: value for place, value in public_objects().items() if place[0].startswith(folders)}
    missing = collections.defaultdict(list)
    for (module, name), value in chosen.items():
        if not has_help(value):
            missing[module.removeprefix(_SOURCE)].append(name)
    for module, names in missing.items():
        print(f"{module}: {' '.join(names)}")
    print(f"{len(chosen) - sum(map(len, missing.values()))} of {len(chosen)} have help")
