"""Leads the first import of TensorFlow or Keras to tfcompat, unless a real TensorFlow is installed.

Every Python of the environment runs this when it starts, so it imports nothing until then.
"""

import sys


def _is_there(name):
    """Whether a package can be imported without tfcompat's finders. A folder that only has the name does not count."""
    others = (finder for finder in sys.meta_path if not type(finder).__module__.startswith(("tfcompat.", __name__)))
    specs = (finder.find_spec(name, None) for finder in others if hasattr(finder, "find_spec"))
    return any(spec and spec.origin for spec in specs)


class _Finder:
    def find_spec(self, name, path=None, target=None):
        if name not in ("tensorflow", "keras", "tf_keras") or _is_there("tensorflow") or not _is_there("tfcompat"):
            return None
        importer = sys.modules.get("tfcompat._src.names.importer")
        if importer and importer.is_serving():
            return None
        if name != "tensorflow" and not (_is_there(name) or _is_there("tf_keras")):
            return None
        from importlib.machinery import ModuleSpec

        return ModuleSpec(name, self, is_package=True)

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        """Python takes whatever this leaves in `sys.modules` for the module."""
        del sys.modules[module.__name__]
        from tfcompat._src.cli import stand_in

        stand_in.activate()
        __import__(module.__name__)


sys.meta_path.insert(0, _Finder())
