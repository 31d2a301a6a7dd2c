"""Which Keras packages are installed, found without importing one, and the commands that install them."""

import importlib.machinery
import importlib.metadata
import re
import sys
from pathlib import Path

OLDEST, FIRST_UNSUPPORTED = (3, 12), (4, 0)  # pyproject.toml's extra says the same
_SUPPORTED = "keras>={}.{},<{}.{}".format(*OLDEST, *FIRST_UNSUPPORTED)
_FIRST_ON_TF_KERAS = (2, 4)  # from here on, the `keras` package was `tf.keras` under another name
# tf-keras requires `tensorflow`, which pip must not fetch.
COMMANDS = {2: 'pip install --no-deps "tf-keras==2.21.*" h5py wrapt', 3: f'pip install "{_SUPPORTED}"'}


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d+", version)[:2])


def spec_of(package: str) -> importlib.machinery.ModuleSpec | None:
    """What Python would import without tfcompat's finders. A folder that only has the name does not count."""
    finders = (each for each in sys.meta_path if "tfcompat" not in type(each).__module__ and hasattr(each, "find_spec"))
    specs = (finder.find_spec(package, None) for finder in finders)
    return next((spec for spec in specs if spec and spec.origin), None)


def keras_version() -> str | None:
    """The version of the `keras` that is first on the path, unless it is missing or is a source tree."""
    if (spec := spec_of("keras")) is None:
        return None
    beside = importlib.metadata.distributions(name="keras", path=[str(Path(str(spec.origin)).parents[1])])
    return next((each.version for each in beside), None)


def is_standalone() -> bool:
    """Whether `keras` is a library apart from `tf.keras`: Keras 2.3 or older, or a program's own module."""
    if (version := keras_version()) is not None:
        return _numbers(version) < _FIRST_ON_TF_KERAS
    spec = spec_of("keras")
    return spec is not None and not Path(str(spec.origin)).with_name("_tf_keras").is_dir()


def has(keras: int) -> bool:
    """Whether tf-keras (2) or a Keras 3 of any version (3) can be imported."""
    if keras == 2:
        return spec_of("tf_keras") is not None
    return spec_of("keras") is not None and not is_standalone() and _numbers(keras_version() or "3") >= (3,)


def check_version(version: str) -> None:
    if not OLDEST <= _numbers(version) < FIRST_UNSUPPORTED:
        raise ImportError(f"Keras {version} is installed, but tfcompat supports {_SUPPORTED}. Run: {COMMANDS[3]}")
