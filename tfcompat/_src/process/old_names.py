"""Names that NumPy, SciPy and the standard library had in TensorFlow 1's day.

Each one only turns an error back into the old result: nothing that works today changes.
"""

from __future__ import annotations

import collections.abc
import functools
import gc
import importlib
import importlib.machinery
import importlib.util
import math
import sys
import time
import warnings
from collections.abc import Callable, Collection
from types import ModuleType
from typing import IO, TYPE_CHECKING

from tfcompat._src.process import old_arrays, old_libraries, old_protos
from tfcompat._src.process.import_hooks import when_imported

if TYPE_CHECKING:
    from numpy import ndarray
    from numpy.typing import ArrayLike, DTypeLike

# For each module: its old names, and today's attribute of the same module for each.
_RENAMED = {
    "numpy": """float_=float64 complex_=complex128 cfloat=complex128 singlecomplex=complex64 longfloat=longdouble
        bool8=bool_ string_=bytes_ unicode_=str_ int0=intp uint0=uintp object0=object_ Inf=inf Infinity=inf infty=inf
        PINF=inf NaN=nan NAN=nan product=prod cumproduct=cumprod alltrue=all sometrue=any round_=round mat=asmatrix
        row_stack=vstack trapz=trapezoid rank=ndim AxisError=exceptions.AxisError RankWarning=exceptions.RankWarning
        ComplexWarning=exceptions.ComplexWarning VisibleDeprecationWarning=exceptions.VisibleDeprecationWarning""",
    "scipy.integrate": "simps=simpson trapz=trapezoid cumtrapz=cumulative_trapezoid",
    "scipy.linalg": "pinv2=pinv",
    "scipy.signal": """hann=windows.hann hanning=windows.hann hamming=windows.hamming gaussian=windows.gaussian
        blackman=windows.blackman blackmanharris=windows.blackmanharris boxcar=windows.boxcar kaiser=windows.kaiser
        bartlett=windows.bartlett triang=windows.triang tukey=windows.tukey cosine=windows.cosine""",
    "base64": "encodestring=encodebytes decodestring=decodebytes",
    "PIL.Image": "ANTIALIAS=LANCZOS LINEAR=BILINEAR CUBIC=BICUBIC",
}
_TEST_CASE_RENAMED = {
    "assertEquals": "assertEqual",
    "assertNotEquals": "assertNotEqual",
    "assertAlmostEquals": "assertAlmostEqual",
    "assertRaisesRegexp": "assertRaisesRegex",
    "assertRegexpMatches": "assertRegex",
    "assertNotRegexpMatches": "assertNotRegex",
}


def _add(owner: object, **values: object) -> None:
    for name, value in values.items():
        if name not in vars(owner):
            setattr(owner, name, value)


def _add_renamed(pairs: str, module: ModuleType) -> None:
    for old, _, new in (pair.partition("=") for pair in pairs.split()):
        _add(module, **{old: functools.reduce(getattr, new.split("."), module)})


def add_old_assertions(test_case: type) -> None:
    """The `unittest.TestCase` aliases that Python 3.12 dropped."""
    _add(test_case, **{old: getattr(test_case, new) for old, new in _TEST_CASE_RENAMED.items()})


def _numpy(np: ModuleType) -> None:
    def asfarray(a: ArrayLike, dtype: DTypeLike = np.float64) -> ndarray:
        return np.asarray(a, dtype if np.issubdtype(dtype, np.inexact) else np.float64)

    def in1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False, invert: bool = False) -> ndarray:
        return np.isin(np.ravel(ar1), ar2, assume_unique, invert)

    class _Casts:
        def __getitem__(self, dtype: DTypeLike) -> Callable[[ArrayLike], ndarray]:
            return lambda values: np.asarray(values).astype(dtype)

    _add(np, int=int, float=float, complex=complex, object=object, str=str, unicode=str, math=math, warnings=warnings)
    _add(np, NINF=-math.inf, PZERO=0.0, NZERO=-0.0, asfarray=asfarray, in1d=in1d, asscalar=lambda a: a.item())
    _add(np, msort=lambda a: np.sort(a, axis=0), alen=lambda a: len(np.atleast_1d(a)))
    _add(np, cast=_Casts(), issubsctype=lambda a, b: np.issubdtype(getattr(a, "dtype", a), b))
    sizes = {"int": "8 16 32 64", "uint": "8 16 32 64", "float": "16 32 64", "complex": "64 128"}
    sctypes = {kind: [getattr(np, kind + size) for size in each.split()] for kind, each in sizes.items()}
    sctypes["float"].append(np.longdouble)
    sctypes["complex"].append(np.clongdouble)
    _add(np, sctypes=sctypes | {"others": [bool, object, bytes, str, np.void]}, typeDict=np.sctypeDict)
    _add(np.lib, pad=np.pad)
    # ndarray is a built-in type, so its dictionary can only be reached through the collector.
    methods = gc.get_referents(vars(np.ndarray))[0]
    methods.setdefault("tostring", np.ndarray.tobytes)
    if not callable(methods.get("ptp")):  # NumPy 2.0 to 2.3 keep these names, to raise an error
        methods["ptp"] = lambda self, *args, **kwargs: np.ptp(self, *args, **kwargs)
        methods["newbyteorder"] = lambda self, order="S": self.view(self.dtype.newbyteorder(order))

    fromstring, set_printoptions = np.fromstring, np.set_printoptions

    @functools.wraps(fromstring)
    def fromstring_or_buffer(
        string: str | bytes, dtype: DTypeLike = float, count: int = -1, sep: str = "", **kwargs: object
    ) -> ndarray:
        if sep:
            return fromstring(string, dtype, count, sep=sep, **kwargs)
        return np.frombuffer(string.encode() if isinstance(string, str) else string, dtype, count).copy()

    @functools.wraps(set_printoptions)
    def set_printoptions_allowing_nan(*args: object, **kwargs: object) -> None:
        if str(kwargs.get("threshold")) == "nan":
            kwargs["threshold"] = sys.maxsize
        set_printoptions(*args, **kwargs)

    vars(np).update(fromstring=fromstring_or_buffer, set_printoptions=set_printoptions_allowing_nan)


def _scipy(scipy: ModuleType) -> None:
    """SciPy's top module used to hold all of NumPy's names."""
    lazy_submodule = scipy.__getattr__

    def submodule_or_numpy_name(name: str) -> object:
        if name.startswith("_") or name == "misc":
            return lazy_submodule(name)
        try:
            return lazy_submodule(name)
        except AttributeError:
            if not hasattr(sys.modules["numpy"], name):
                raise
        # These chose a complex result where NumPy's give NaN.
        return getattr(sys.modules["numpy"].emath, name, None) or getattr(sys.modules["numpy"], name)

    vars(scipy)["__getattr__"] = submodule_or_numpy_name


def _scipy_sparse(sparse: ModuleType) -> None:
    _add(sparse.spmatrix, A=property(lambda self: self.toarray()), H=property(lambda self: self.conjugate().T))


def _scipy_eigen(module: ModuleType) -> None:
    linalg = importlib.import_module("scipy.sparse.linalg")
    _add(
        module,
        __path__=[],
        **{name: getattr(linalg, name) for name in ("eigs", "eigsh", "ArpackError", "ArpackNoConvergence")},
    )


def _scipy_misc(misc: ModuleType) -> None:
    from scipy import special

    from tfcompat._src.process.old_calls import images

    _add(misc, **{name: getattr(special, name) for name in ("comb", "factorial", "factorial2", "logsumexp")})
    _add(misc, **{name: getattr(images, name) for name in images.__all__})


def _scipy_ndimage(ndimage: ModuleType) -> None:
    def imread(fname: str | IO[bytes], flatten: bool = False, mode: str | None = None) -> ndarray:
        from tfcompat._src.process.old_calls import images

        return images.imread(fname, flatten, mode)

    _add(ndimage, imread=imread)


def _inspect(inspect: ModuleType) -> None:
    arg_spec = collections.namedtuple("arg_spec", "args varargs keywords defaults")
    _add(inspect, ArgSpec=arg_spec, getargspec=lambda func: arg_spec(*inspect.getfullargspec(func)[:4]))


def _element_tree(tree: ModuleType) -> None:
    methods = gc.get_referents(vars(tree.Element))[0]
    methods.update(getchildren=lambda self: list(self), getiterator=lambda self, tag=None: list(self.iter(tag)))
    _add(tree.ElementTree, getiterator=lambda self, tag=None: list(self.iter(tag)))


def _json(json: ModuleType) -> None:
    """Before NumPy 2, a float32 and a Python number gave a float64, which is a `float`: so did `sum(losses) / n`."""
    refuse = json.JSONEncoder.default

    @functools.wraps(refuse)
    def default(self: object, o: object) -> object:
        np = sys.modules.get("numpy")
        return float(o) if np and isinstance(o, (np.float16, np.float32)) else refuse(self, o)

    json.JSONEncoder.default = default


def _random(random: ModuleType) -> None:
    sample, seed = random.sample, random.seed

    @functools.wraps(sample)
    def sample_of_any_collection(population: Collection[object], *args: object, **kwargs: object) -> list[object]:
        return sample(tuple(population) if isinstance(population, collections.abc.Set) else population, *args, **kwargs)

    @functools.wraps(seed)
    def seed_of_any_number(a: object = None, version: int = 2) -> None:
        np = sys.modules.get("numpy")
        seed(hash(a) % 2**64 if np and isinstance(a, np.integer) else a, version)

    vars(random).update(sample=sample_of_any_collection, seed=seed_of_any_number)


def _imp(imp: ModuleType) -> None:
    def load_source(name: str, pathname: str) -> ModuleType:
        loader = importlib.machinery.SourceFileLoader(name, pathname)
        spec = importlib.machinery.ModuleSpec(name, loader, origin=pathname)
        spec.has_location = True
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        loader.exec_module(module)
        return module

    _add(imp, reload=importlib.reload, new_module=type(sys), load_source=load_source)


@functools.cache
def _restore_names() -> None:
    _add(
        collections,
        **{name: getattr(collections.abc, name) for name in collections.abc.__all__ if name != "ByteString"},
    )
    _add(time, clock=time.process_time)
    for module, pairs in _RENAMED.items():
        when_imported(module, functools.partial(_add_renamed, pairs))
    when_imported("fractions", lambda fractions: _add(fractions, gcd=math.gcd))
    when_imported("unittest", lambda unittest: add_old_assertions(unittest.TestCase))
    when_imported("threading", lambda threading: _add(threading.Thread, isAlive=threading.Thread.is_alive))
    when_imported("xml.etree.ElementTree", _element_tree)
    when_imported("json", _json)
    when_imported("random", _random)
    when_imported("inspect", _inspect)
    when_imported("imp", _imp, revive=True)
    when_imported("numpy", _numpy)
    when_imported("numpy", old_arrays.restore)
    old_protos.restore()
    old_libraries.restore()
    when_imported("scipy", _scipy)
    when_imported("scipy.sparse", _scipy_sparse)
    when_imported("scipy.ndimage", _scipy_ndimage)
    when_imported("scipy.misc", _scipy_misc, revive=True)
    when_imported("scipy.sparse.linalg.eigen", _scipy_eigen, revive=True)
    when_imported("scipy.sparse.linalg.eigen.arpack", _scipy_eigen, revive=True)


@functools.cache
def _restore_for_1_15() -> None:
    when_imported("numpy", old_arrays.restore_ragged_rows)
    old_protos.restore_bools()


def restore(is_1_15: bool) -> None:
    """Restores the old names. With `is_1_15`, also `np.array` of uneven rows, and bools in messages."""
    _restore_names()
    if is_1_15:
        _restore_for_1_15()
