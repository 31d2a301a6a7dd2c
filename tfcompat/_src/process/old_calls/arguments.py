"""Arguments that libraries have since renamed, dropped, narrowed or made keyword-only."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from types import ModuleType

import numpy as np

from tfcompat._src.process.import_hooks import when_imported

Function = Callable[..., object]
Keywords = dict[str, object]
# Today's name, or a function from the old value to today's keywords. None is for one that bore on no result.
Successor = str | Callable[[object], Keywords] | None

_CHANNELS: dict[str, Successor] = {"multichannel": lambda on: {"channel_axis": -1 if on else None}}
_READER: dict[str, Successor] = {
    "delim_whitespace": lambda on: {"sep": r"\s+"} if on else {},
    "error_bad_lines": lambda on: {} if on else {"on_bad_lines": "warn"},
    "warn_bad_lines": None,
    "infer_datetime_format": None,
}
_SCORES = ("f1_score", "precision_score", "recall_score")

# Each table names, for each module, its functions, classes and methods.
_KEYWORDS: dict[str, dict[str, dict[str, Successor]]] = {
    "sklearn.manifold": {"TSNE": {"n_iter": "max_iter"}},
    "sklearn.preprocessing": {"OneHotEncoder": {"sparse": "sparse_output"}},
    "sklearn.cluster": {
        "KMeans": {"n_jobs": None, "precompute_distances": None},
        "AgglomerativeClustering": {"affinity": "metric"},
    },
    "sklearn.decomposition": {"LatentDirichletAllocation": {"n_topics": "n_components"}},
    "sklearn.linear_model": {
        "BayesianRidge": {"n_iter": "max_iter"},
        "ARDRegression": {"n_iter": "max_iter"},
        "LinearRegression": {"normalize": lambda on: {"normalize": on} if on else {}},
        "LogisticRegression": {"multi_class": lambda kind: {} if kind == "auto" else {"multi_class": kind}},
    },
    "sklearn.ensemble": {
        name: {"base_estimator": "estimator"}
        for name in ("AdaBoostClassifier", "AdaBoostRegressor", "BaggingClassifier", "BaggingRegressor")
    },
    "scipy.linalg": {
        "eigh": {"eigvals": "subset_by_index"},
        "solve": {"sym_pos": lambda on: {"assume_a": "pos"} if on else {}},
    },
    "pandas": {
        "read_csv": _READER,
        "read_table": _READER,
        "DataFrame.to_csv": {"line_terminator": "lineterminator"},
    },
    "matplotlib": {"use": {"warn": None}},
    "matplotlib.pyplot": {
        "annotate": {"s": "text"},
        "boxplot": {"labels": "tick_labels"},
        "stem": {"use_line_collection": None},
        "Axes.annotate": {"s": "text"},
        "Axes.boxplot": {"labels": "tick_labels"},
        "Axes.grid": {"b": "visible"},
        "Axes.set_xscale": {"basex": "base", "subsx": "subs", "nonposx": "nonpositive"},
        "Axes.set_yscale": {"basey": "base", "subsy": "subs", "nonposy": "nonpositive"},
        "Axes.semilogx": {"basex": "base", "subsx": "subs", "nonposx": "nonpositive"},
        "Axes.semilogy": {"basey": "base", "subsy": "subs", "nonposy": "nonpositive"},
    },
    "skimage.filters": {"gaussian": _CHANNELS},
    "skimage.transform": {"rescale": _CHANNELS},
    "skimage.io": {"imread": {"as_grey": "as_gray"}},
    "skimage.morphology": {name: {"selem": "footprint"} for name in ("dilation", "erosion", "opening", "closing")},
}
# The order that parameters had, as far as it was the same in every release.
_POSITIONAL = {
    "sklearn.utils.class_weight": {"compute_class_weight": "class_weight classes y"},
    "sklearn.metrics": {
        **dict.fromkeys(_SCORES, "y_true y_pred labels pos_label average"),
        "accuracy_score": "y_true y_pred normalize",
        "classification_report": "y_true y_pred labels target_names",
        "confusion_matrix": "y_true y_pred labels",
        "roc_auc_score": "y_true y_score average",
        "roc_curve": "y_true y_score pos_label",
    },
    "sklearn.model_selection": dict.fromkeys(("KFold", "StratifiedKFold"), "self n_splits shuffle random_state"),
    "sklearn.neighbors": {"NearestNeighbors": "self n_neighbors"},
    "sklearn.preprocessing": {"label_binarize": "y classes", "normalize": "X norm axis", "scale": "X axis"},
    "pandas": {
        "concat": "objs axis join",
        "read_csv": "filepath_or_buffer sep",
        "read_table": "filepath_or_buffer sep",
        "DataFrame.any": "self axis",
        "DataFrame.drop": "self labels axis",
        "DataFrame.dropna": "self axis how",
        "DataFrame.pivot": "self index columns values",
        "DataFrame.sort_values": "self by axis ascending",
        "Series.str.split": "self pat n expand",
        "Series.str.rsplit": "self pat n expand",
    },
    "matplotlib.patches": {"Polygon": "self xy closed", "Rectangle": "self xy width height angle"},
}


def _seed_without_shuffle(args: list[object], kwargs: Keywords) -> None:
    if len(args) < 3 and not kwargs.get("shuffle"):
        kwargs.pop("random_state", None)


def _classes_in_a_list(args: list[object], kwargs: Keywords) -> None:
    if isinstance(classes := kwargs.get("classes"), (list, range)):
        kwargs["classes"] = np.array(classes)


def _whole_cells(args: list[object], kwargs: Keywords) -> None:
    args[:] = (
        int(each) if isinstance(each, float) or (isinstance(each, str) and each.isdigit()) else each for each in args
    )


def _forced_box(args: list[object], kwargs: Keywords) -> None:
    if args[1:2] == ["box-forced"]:
        args[1] = "box"


def _unlimited_width(args: list[object], kwargs: Keywords) -> None:
    if len(args) == 2 and str(args[0]).endswith("max_colwidth") and args[1] == -1:
        args[1] = None


# Values that are now refused. These see the arguments after the other two tables.
_VALUES: dict[str, dict[str, Callable[[list[object], Keywords], None]]] = {
    "sklearn.model_selection": dict.fromkeys(("KFold", "StratifiedKFold"), _seed_without_shuffle),
    "sklearn.utils.class_weight": {"compute_class_weight": _classes_in_a_list},
    "pandas": {"set_option": _unlimited_width},
    "matplotlib.pyplot": {
        "subplot": _whole_cells,
        "Figure.add_subplot": _whole_cells,
        "Axes.set_adjustable": _forced_box,
    },
}


def _accepting_old_arguments(function: Function, module: str, path: str) -> Function:
    """Its signature stays today's, from which scikit-learn lists and clones an estimator's parameters."""
    today = inspect.signature(function).parameters
    gone = {old: new for old, new in _KEYWORDS.get(module, {}).get(path, {}).items() if old not in today}
    count = sum(each.kind <= each.POSITIONAL_OR_KEYWORD for each in today.values())
    by_keyword = _POSITIONAL.get(module, {}).get(path, "").split()[count:]
    rewrite = _VALUES.get(module, {}).get(path)

    @functools.wraps(function)
    def translated(*args: object, **kwargs: object) -> object:
        given = list(args)
        for name in by_keyword:
            if len(given) <= count or name in kwargs:
                break
            kwargs[name] = given.pop(count)
        for old in gone.keys() & kwargs.keys():
            new = gone[old]
            successors = {new: kwargs[old]} if isinstance(new, str) else new(kwargs[old]) if new else {}
            if all(kwargs.get(name) is None for name in successors):  # else the old one stays, and is refused
                del kwargs[old]
                kwargs.update(successors)
        if rewrite:
            rewrite(given, kwargs)
        return function(*given, **kwargs)

    return translated if gone or by_keyword or rewrite else function


def _patch(paths: set[str], module: ModuleType) -> None:
    for path in paths:
        *owners, name = path.split(".")
        owner = functools.reduce(getattr, owners, module)
        if isinstance(getattr(owner, name, None), type):
            owner, name = getattr(owner, name), "__init__"
        if function := getattr(owner, name, None):
            translated = _accepting_old_arguments(function, module.__name__, path)
            if owner is module and translated is not function:
                translated.__module__ = module.__name__  # where pickle finds it
            setattr(owner, name, translated)


def restore() -> None:
    tables = (_KEYWORDS, _POSITIONAL, _VALUES)
    for module in {module for table in tables for module in table}:
        paths = {path for table in tables for path in table.get(module, ())}
        when_imported(module, functools.partial(_patch, paths))
