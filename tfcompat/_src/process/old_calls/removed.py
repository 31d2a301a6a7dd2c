"""Functions that are gone with no successor of the same arguments and result."""

from __future__ import annotations

import functools
import operator
import pickle
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tfcompat._src.process.import_hooks import when_imported


class _Computed:
    """Unlike a property, it lets a program go on assigning an attribute of its own by that name."""

    def __init__(self, compute: Callable[[Any], object]) -> None:
        self._compute = compute

    def __get__(self, instance: object, owner: type | None = None) -> object:
        return self if instance is None else self._compute(instance)


def _add(owner: object, **values: object) -> None:
    for name, value in values.items():
        if not hasattr(owner, name):
            setattr(owner, name, value)


def linear_assignment(X: ArrayLike) -> np.ndarray:
    """The cheapest pairs of a row and a column, by Munkres's method. SciPy's solver breaks ties otherwise."""
    given = np.atleast_2d(X)
    is_tall = given.shape[0] > given.shape[1]
    cost = (given.T if is_tall else given).copy()
    if not cost.size:
        return np.zeros((0, 2), int)
    if not np.isfinite(cost).all():
        raise ValueError("linear_assignment needs finite costs.")
    cost -= cost.min(axis=1, keepdims=True)
    row_of: dict[int, int] = {}  # by column
    column_of: dict[int, int] = {}
    for row, column in np.argwhere(cost == 0).tolist():
        if row not in column_of and column not in row_of:
            column_of[row], row_of[column] = column, row
    while len(column_of) < len(cost):
        open_rows, open_columns = np.ones(cost.shape[0], bool), np.ones(cost.shape[1], bool)
        open_columns[list(row_of)] = False
        reached_from: dict[int, int] = {}  # by row: the column of its zero
        while True:
            zeros = (cost == 0) & open_rows[:, None] & open_columns
            if not zeros.any():
                least = cost[open_rows][:, open_columns].min()
                cost[~open_rows] += least
                cost[:, open_columns] -= least
                continue
            row, column = divmod(int(zeros.argmax()), cost.shape[1])
            reached_from[row] = column
            if row not in column_of:
                break
            open_rows[row], open_columns[column_of[row]] = False, True
        while row >= 0:  # each row takes its zero's column, and displaces the row that had it
            column = column_of[row] = reached_from[row]
            row_of[column], row = row, row_of.get(column, -1)
    return np.array(sorted((row_of if is_tall else column_of).items()))


def _text_features(text: ModuleType) -> None:
    _add(text.CountVectorizer, get_feature_names=lambda self: self.get_feature_names_out().tolist())


def _metrics(metrics: ModuleType) -> None:
    mean = metrics.mean_squared_error

    @functools.wraps(mean)
    def mean_or_root(*args: object, squared: bool = True, **kwargs: object) -> object:
        return (mean if squared else metrics.root_mean_squared_error)(*args, **kwargs)

    if hasattr(metrics, "root_mean_squared_error"):
        mean_or_root.__module__ = metrics.__name__  # where pickle finds it
        vars(metrics)["mean_squared_error"] = mean_or_root


def _skimage_measure(measure: ModuleType) -> None:
    def compare_ssim(
        X: np.ndarray,
        Y: np.ndarray,
        win_size: int | None = None,
        gradient: bool = False,
        data_range: float | None = None,
        multichannel: bool = False,
        **kwargs: object,
    ) -> object:
        import skimage  # type: ignore[import-not-found, unused-ignore]

        if data_range is None:
            low, high = skimage.util.dtype_limits(X, clip_negative=False)
            data_range = high - low
        kwargs |= {"win_size": win_size, "gradient": gradient, "channel_axis": -1 if multichannel else None}
        return skimage.metrics.structural_similarity(X.astype(float), Y.astype(float), data_range=data_range, **kwargs)

    vars(measure).setdefault("compare_ssim", compare_ssim)


def _h5py(h5py: ModuleType) -> None:
    def value(dataset: Any) -> object:
        text = h5py.check_string_dtype(dataset.dtype)
        return (dataset.asstr() if text and text.length is None and text.encoding == "utf-8" else dataset)[()]

    _add(h5py.Dataset, value=_Computed(value))


def _networkx(nx: ModuleType) -> None:
    def as_matrix(name: str) -> object:
        """Today's sparse arrays give `*` another meaning."""

        def convert(*args: object, **kwargs: object) -> object:
            from scipy import sparse

            array = getattr(nx, name)(*args, **kwargs)
            return getattr(sparse, f"{array.format}_matrix")(array)

        return convert

    _add(
        nx,
        adj_matrix=as_matrix("adjacency_matrix"),
        to_scipy_sparse_matrix=as_matrix("to_scipy_sparse_array"),
        to_numpy_matrix=lambda *args, **kwargs: np.asmatrix(nx.to_numpy_array(*args, **kwargs)),
        connected_component_subgraphs=lambda G: (G.subgraph(nodes).copy() for nodes in nx.connected_components(G)),
        read_gpickle=nx.utils.open_file(0, mode="rb")(lambda path: pickle.load(path)),
        write_gpickle=nx.utils.open_file(1, mode="wb")(lambda G, path: pickle.dump(G, path, pickle.HIGHEST_PROTOCOL)),
    )
    _add(nx.Graph, node=_Computed(lambda self: self.nodes))
    _add(nx.Graph, selfloop_edges=nx.selfloop_edges, number_of_selfloops=nx.number_of_selfloops)


def _fonts(fonts: ModuleType) -> None:
    def getsize(self: Any, text: str) -> tuple[int, int]:
        left, _, right, bottom = self.getbbox(text)
        return right - left, bottom

    for font in (fonts.ImageFont, fonts.FreeTypeFont):
        _add(font, getsize=getsize)


def _drawing(draw: ModuleType) -> None:
    def textsize(self: Any, text: str, font: Any = None, spacing: int = 4) -> tuple[int, int]:
        font, lines = font or self.getfont(), text.split("\n")
        if len(lines) == 1:
            return font.getsize(text)
        return max(font.getsize(line)[0] for line in lines), len(lines) * (font.getsize("A")[1] + spacing) - spacing

    _add(draw.ImageDraw, textsize=textsize)


def _mlab(mlab: ModuleType) -> None:
    _add(mlab, normpdf=lambda x, mu, sigma: np.exp(-0.5 * ((x - mu) / sigma) ** 2) / (np.sqrt(2 * np.pi) * sigma))


def _axes_3d(axes: ModuleType) -> None:
    for name in ("xaxis", "yaxis", "zaxis"):
        _add(axes.Axes3D, **{f"w_{name}": _Computed(operator.attrgetter(name))})


def restore() -> None:
    when_imported(
        "sklearn.utils.linear_assignment_",
        lambda module: _add(module, linear_assignment=linear_assignment),
        revive=True,
    )
    when_imported("sklearn.feature_extraction.text", _text_features)
    when_imported("sklearn.metrics", _metrics)
    when_imported("skimage.measure", _skimage_measure)
    when_imported("h5py", _h5py)
    when_imported("networkx", _networkx)
    when_imported("PIL.ImageFont", _fonts)
    when_imported("PIL.ImageDraw", _drawing)
    when_imported("matplotlib.mlab", _mlab)
    when_imported("matplotlib.axis", lambda axis: _add(axis.Tick, label=_Computed(lambda self: self.label1)))
    when_imported(
        "matplotlib.legend",
        lambda legend: _add(legend.Legend, legendHandles=_Computed(lambda self: self.legend_handles)),
    )
    when_imported("mpl_toolkits.mplot3d.axes3d", _axes_3d)
