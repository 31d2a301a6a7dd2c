"""Names that TensorBoard, YAML libraries, the scikits, imageio, NetworkX and Matplotlib had in their day."""

from __future__ import annotations

import contextlib
import functools
import importlib
import inspect
import io
import pkgutil
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from tfcompat._src.process.import_hooks import when_imported
from tfcompat._src.process.old_calls import arguments, removed, tables
from tfcompat._src.types import switches

# Modules that are gone, and the one that has their names with the same arguments.
_MOVED = {
    "sklearn.externals.joblib": "joblib",
    "sklearn.externals.six": "six",
    "sklearn.datasets.samples_generator": "sklearn.datasets",
    **{
        old: old.rpartition(".")[0]
        for old in """sklearn.cluster.k_means_ sklearn.decomposition.pca sklearn.ensemble.forest
            sklearn.linear_model.logistic sklearn.manifold.t_sne sklearn.metrics.classification
            sklearn.metrics.cluster.supervised sklearn.metrics.ranking sklearn.metrics.regression sklearn.metrics.scorer
            sklearn.neighbors.kde sklearn.preprocessing.data sklearn.preprocessing.label""".split()
    },
    "sklearn.feature_extraction.stop_words": "sklearn.feature_extraction.text",
    "numpy.lib.arraysetops": "numpy",
    "numpy.lib.function_base": "numpy",
}
# For each module: its old names, and where each is today.
_RENAMED = {
    "skimage.measure": {
        "compare_psnr": "skimage.metrics:peak_signal_noise_ratio",
        "compare_mse": "skimage.metrics:mean_squared_error",
    },
    "skimage.color": {"rgb2grey": "skimage.color:rgb2gray", "grey2rgb": "skimage.color:gray2rgb"},
    "skimage.feature": {"greycomatrix": "skimage.feature:graycomatrix", "greycoprops": "skimage.feature:graycoprops"},
    "skimage.util": {"pad": "numpy:pad"},
    "sklearn.metrics": {"calinski_harabaz_score": "sklearn.metrics:calinski_harabasz_score"},
    "pandas.io.json": {"json_normalize": "pandas:json_normalize"},
    "PIL": {"PILLOW_VERSION": "PIL:__version__"},
    "networkx": {
        "from_scipy_sparse_matrix": "networkx:from_scipy_sparse_array",
        "from_numpy_matrix": "networkx:from_numpy_array",
        **{f"Ordered{kind}Graph": f"networkx:{kind}Graph" for kind in ("", "Di", "Multi", "MultiDi")},
    },
    "matplotlib.cm": {"get_cmap": "matplotlib.pyplot:get_cmap", "spectral": "matplotlib.cm:nipy_spectral"},
    # Its classes took other arguments than today's, so they stay absent.
    "sklearn.cross_validation": {"train_test_split": "sklearn.model_selection:train_test_split"},
}
# OpenCV's drawing functions, with their parameters up to the last that is counted in pixels.
_DRAWING = {
    **dict.fromkeys(("arrowedLine", "line", "rectangle"), "img pt1 pt2 color thickness"),
    "circle": "img center radius color thickness",
    "drawMarker": "img position",
    "ellipse": "img center axes",
    "putText": "img text org",
}
_IN_PIXELS = {"pt1", "pt2", "center", "radius", "axes", "position", "org", "thickness"}


def _answer_missing(module: ModuleType, find: Callable[[str], object]) -> None:
    """`find` raises LookupError or AttributeError for a name that it lacks."""
    own = vars(module).get("__getattr__")

    def missing(name: str) -> object:
        try:
            return find(name)
        except (LookupError, AttributeError):
            if own:
                return own(name)
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}") from None

    vars(module)["__getattr__"] = missing


def _forward(successor: str, module: ModuleType) -> None:
    _answer_missing(module, functools.partial(getattr, importlib.import_module(successor)))


def _rename(places: dict[str, str], module: ModuleType) -> None:
    _answer_missing(module, lambda name: pkgutil.resolve_name(places[name]))


def _with_old_keywords(function: Callable[..., object], keywords: dict[str, str | None]) -> Callable[..., object]:
    """Its signature stays today's, from which scikit-learn lists and clones an estimator's parameters."""
    gone = {old: new for old, new in keywords.items() if old not in inspect.signature(function).parameters}

    @functools.wraps(function)
    def translated(*args: object, **kwargs: object) -> object:
        renamed = {new: kwargs[old] for old, new in gone.items() if new and old in kwargs}
        return function(*args, **{name: value for name, value in kwargs.items() if name not in gone}, **renamed)

    return translated if gone else function


def _accept_old_keywords(classes: dict[str, dict[str, str | None]], module: ModuleType) -> None:
    for name, keywords in classes.items():
        estimator = getattr(module, name)
        estimator.__init__ = _with_old_keywords(estimator.__init__, keywords)


def _linear_assignment(module: ModuleType) -> None:
    from scipy.optimize import linear_sum_assignment

    vars(module)["linear_assignment"] = lambda X: np.column_stack(linear_sum_assignment(np.atleast_2d(X)))


def _tensorboard_summary(summary: ModuleType) -> None:
    """TensorBoard 1.x had its `v1` functions here. In the 1.15 dialect they also replace TensorFlow 2's namesakes."""
    for name, value in vars(vars(summary).get("v1", summary)).items():
        if not name.startswith("_") and (switches.tf1_dialect or name not in vars(summary)):
            setattr(summary, name, value)


def _yaml(yaml: ModuleType) -> None:
    for name in ("load", "load_all"):
        function = getattr(yaml, name)
        if not function.__defaults__:
            function.__defaults__ = (yaml.FullLoader,)  # PyYAML 5's, which calls no function that a file names


def _ruamel_yaml(yaml: ModuleType) -> None:
    """Since 0.18 its `safe_` functions only raise. The others could run a file's code, and stay refused."""

    def safe_load(stream: object) -> object:
        return yaml.YAML(typ="safe", pure=True).load(stream)

    def safe_load_all(stream: object) -> object:
        return yaml.YAML(typ="safe", pure=True).load_all(stream)

    def safe_dump(data: object, stream: object = None, default_flow_style: bool | None = None) -> str | None:
        writer, text = yaml.YAML(typ="safe", pure=True), io.StringIO()
        writer.default_flow_style = default_flow_style
        writer.dump(data, text if stream is None else stream)
        return text.getvalue() if stream is None else None

    if yaml.version_info >= (0, 18):
        vars(yaml).update(safe_load=safe_load, safe_load_all=safe_load_all, safe_dump=safe_dump)


def _pyplot(plt: ModuleType) -> None:
    from matplotlib.backend_bases import FigureCanvasBase
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    hist, gca = plt.Axes.hist, plt.Figure.gca

    @functools.wraps(hist)
    def hist_or_normed(self: object, *args: object, normed: bool | None = None, **kwargs: object) -> object:
        return hist(self, *args, **kwargs | ({"density": True} if normed else {}))

    @functools.wraps(gca)
    def gca_of_kind(self: Any, **kwargs: object) -> object:
        if not kwargs or (self.axes and kwargs == {"projection": gca(self).name}):
            return gca(self)
        return self.add_subplot(**kwargs)

    plt.Axes.hist, plt.Figure.gca = hist_or_normed, gca_of_kind
    for owner, name, method in (
        (plt.Axes, "set_axis_bgcolor", plt.Axes.set_facecolor),
        (FigureCanvasAgg, "tostring_rgb", lambda self: np.asarray(self.buffer_rgba())[..., :3].tobytes()),
        (
            FigureCanvasBase,
            "set_window_title",
            lambda self, title: self.manager and self.manager.set_window_title(title),
        ),
    ):
        if not hasattr(owner, name):
            setattr(owner, name, method)
    for name, style in list(plt.style.library.items()):
        plt.style.library.setdefault(name.replace("seaborn-v0_8", "seaborn"), style)


def _imageio(plugin: ModuleType) -> None:
    """Until 2.28 it made bytes of whatever a format cannot hold, as did scikit-image's `imsave`, which calls it."""
    write = plugin.PillowPlugin.write

    @functools.wraps(write)
    def write_bytes(self: Any, ndimage: object, **kwargs: object) -> object:
        if isinstance(ndimage, np.ndarray) and self.request.extension in (".png", ".jpg", ".jpeg", ".bmp"):
            pixels = ndimage[..., 0] if ndimage.shape[2:] == (1,) else ndimage
            if pixels.dtype.kind == "f" or pixels.dtype == np.int64:
                pixels = sys.modules["imageio.core.util"].image_as_uint(pixels, bitdepth=8)
            ndimage = pixels
        return write(self, ndimage, **kwargs)

    plugin.PillowPlugin.write = write_bytes


def _whole(value: object) -> object:
    if isinstance(value, (tuple, list)) or (isinstance(value, np.ndarray) and value.ndim):
        return tuple(map(_whole, value))
    return int(value)  # type: ignore[call-overload]


def _with_whole_pixels(
    draw: Callable[..., object], names: list[str], refusal: type[Exception]
) -> Callable[..., object]:
    @functools.wraps(draw)
    def retried(*args: object, **kwargs: object) -> object:
        try:
            return draw(*args, **kwargs)
        except refusal:
            with contextlib.suppress(refusal, TypeError, ValueError, OverflowError):  # the first error says more
                given = [_whole(each) if name in _IN_PIXELS else each for name, each in zip(names, args)]
                named = {name: _whole(each) for name, each in kwargs.items() if name in _IN_PIXELS}
                return draw(*given, *args[len(names) :], **kwargs | named)
            raise

    return retried


def _opencv(cv2: ModuleType) -> None:
    """Until 4.5.1 its drawing functions cut off the fraction of a float32 coordinate, such as a model predicts."""
    for name, parameters in _DRAWING.items():
        if (draw := getattr(cv2, name, None)) and not hasattr(draw, "__wrapped__"):  # `cv2` imports itself once more
            setattr(cv2, name, _with_whole_pixels(draw, parameters.split(), cv2.error))


def _python_if_untyped(dispatcher: Any) -> object:
    """Numba asks `_compile_for_args` for what to call, whenever it meets new types of arguments."""
    if compile_for := getattr(dispatcher, "_compile_for_args", None):  # absent under NUMBA_DISABLE_JIT

        def compiled_or_plain(*args: object, **kwargs: object) -> object:
            try:
                return compile_for(*args, **kwargs)
            except Exception:  # its errors have no common base
                dispatcher._compile_for_args = lambda *args, **kwargs: dispatcher.py_func
                return dispatcher.py_func

        dispatcher._compile_for_args = compiled_or_plain
    return dispatcher


def _numba(numba: ModuleType) -> None:
    """Until 0.59, `@jit` without `nopython=True` ran a function that it could not compile as Python."""
    jit = numba.jit

    @functools.wraps(jit)
    def jit_or_python(*args: object, **options: object) -> object:
        made = jit(*args, **options)
        if options.get("nopython"):
            return made
        return (
            _python_if_untyped(made) if args and inspect.isfunction(args[0]) else lambda f: _python_if_untyped(made(f))
        )

    vars(numba)["jit"] = jit_or_python


def restore() -> None:
    for old, new in _MOVED.items():
        when_imported(old, functools.partial(_forward, new), revive=True)
    for module, places in _RENAMED.items():
        when_imported(module, functools.partial(_rename, places), revive=module == "sklearn.cross_validation")
    arguments.restore()
    removed.restore()
    when_imported("tensorboard.summary", _tensorboard_summary)
    when_imported("imageio.plugins.pillow", _imageio)
    when_imported("cv2", _opencv)
    when_imported("numba", _numba)
    when_imported("yaml", _yaml)
    when_imported("ruamel.yaml", _ruamel_yaml)
    when_imported("pandas", tables.restore)
    when_imported("matplotlib.pyplot", _pyplot)
