"""`keras.wrappers.scikit_learn`: a model that a function builds, as an estimator for scikit-learn."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable
from typing import Self

import numpy as np
import tf_keras
from numpy.typing import ArrayLike
from tf_keras.src.utils import np_utils

from tfcompat._src.process.standalone_keras import scikit_learn_tags

_METHODS = (tf_keras.Model.fit, tf_keras.Model.predict, tf_keras.Model.evaluate)


class BaseWrapper:
    """`sk_params` are arguments of `build_fn`, which returns a compiled model, or of `fit`, `predict` and `evaluate`.

    Without a `build_fn`, a subclass's `__call__` builds the model.
    """

    __sklearn_tags__ = scikit_learn_tags

    def __init__(self, build_fn: Callable[..., tf_keras.Model] | None = None, **sk_params: object) -> None:
        self.build_fn, self.sk_params = build_fn, sk_params
        self.check_params(sk_params)

    @property
    def _builder(self) -> Callable[..., tf_keras.Model]:
        return self.build_fn or self.__call__  # type: ignore[operator]

    def check_params(self, params: dict[str, object]) -> None:
        """Raises ValueError for a name that none of those functions takes."""
        known = {name for function in (self._builder, *_METHODS) for name in inspect.signature(function).parameters}
        for name in params.keys() - known - {"nb_epoch"}:
            raise ValueError(f"{name} is not a legal parameter")

    def get_params(self, **params: object) -> dict[str, object]:
        """The arguments that would make this wrapper again."""
        return self.sk_params | {"build_fn": self.build_fn}

    def set_params(self, **params: object) -> Self:
        """Changes some of `sk_params`."""
        self.check_params(params)
        self.sk_params.update(params)
        return self

    def filter_sk_params(
        self, fn: Callable[..., object], override: dict[str, object] | None = None
    ) -> dict[str, object]:
        """Those of `sk_params` that `fn` takes, and `override`."""
        taken = inspect.signature(fn).parameters
        return {name: value for name, value in self.sk_params.items() if name in taken} | (override or {})

    def _targets(self, y: ArrayLike) -> ArrayLike:
        loss = self.model.loss
        is_categorical = isinstance(loss, tf_keras.losses.CategoricalCrossentropy) or (
            getattr(loss, "__name__", loss) == "categorical_crossentropy"
        )
        return np_utils.to_categorical(y) if is_categorical and np.ndim(y) != 2 else y

    def fit(self, x: ArrayLike, y: ArrayLike, **kwargs: object) -> tf_keras.callbacks.History:
        """Builds a new model and trains it. Unlike scikit-learn's own, it returns the history."""
        self.model = self._builder(**self.filter_sk_params(self._builder))
        options = copy.deepcopy(self.filter_sk_params(tf_keras.Model.fit))  # each fit gets callbacks of its own
        return self.model.fit(x, self._targets(y), **options | kwargs)

    def _outputs(self, x: ArrayLike, options: dict[str, object]) -> np.ndarray:
        return self.model.predict(x, **{"verbose": 0} | self.filter_sk_params(tf_keras.Model.predict, options))

    def _results(self, x: ArrayLike, y: ArrayLike, options: dict[str, object]) -> dict[str, float]:
        results = self.model.evaluate(x, self._targets(y), **self.filter_sk_params(tf_keras.Model.evaluate, options))
        return dict(zip(self.model.metrics_names, results if isinstance(results, list) else [results]))


class KerasClassifier(BaseWrapper):
    """Its labels may be any values that sort, or one-hot rows."""

    def fit(self, x: ArrayLike, y: ArrayLike, **kwargs: object) -> tf_keras.callbacks.History:
        """Learns `classes_` from `y`, then builds a new model and trains it."""
        y = np.asarray(y)
        if y.ndim not in (1, 2):
            raise ValueError(f"Invalid shape for y: {y.shape}")
        is_one_hot = y.ndim == 2 and y.shape[1] > 1
        self.classes_ = np.arange(y.shape[1]) if is_one_hot else np.unique(y)
        self.n_classes_ = len(self.classes_)
        return super().fit(x, y if is_one_hot else np.searchsorted(self.classes_, y), **kwargs)

    def predict(self, x: ArrayLike, **kwargs: object) -> np.ndarray:
        """The likeliest label of each row."""
        scores = self._outputs(x, kwargs)
        return self.classes_[scores.argmax(-1) if scores.shape[-1] > 1 else (scores > 0.5).astype(int)]

    def predict_proba(self, x: ArrayLike, **kwargs: object) -> np.ndarray:
        """A column for each class, also when the model has one output for two classes."""
        scores = self._outputs(x, kwargs)
        return np.hstack([1 - scores, scores]) if scores.shape[1] == 1 else scores

    def score(self, x: ArrayLike, y: ArrayLike, **kwargs: object) -> float:
        """The accuracy, which must be among the model's metrics."""
        results = self._results(x, np.searchsorted(self.classes_, y), kwargs)
        for name in results.keys() & {"acc", "accuracy"}:
            return results[name]
        raise ValueError('The model does not compute its accuracy. Pass `metrics=["accuracy"]` to `compile`.')


class KerasRegressor(BaseWrapper):
    """Its score is the negated loss."""

    def predict(self, x: ArrayLike, **kwargs: object) -> np.ndarray:
        """The model's outputs, without axes of length 1."""
        return np.squeeze(self._outputs(x, kwargs))

    def score(self, x: ArrayLike, y: ArrayLike, **kwargs: object) -> float:
        """Minus the mean loss."""
        return -self._results(x, y, kwargs)["loss"]
