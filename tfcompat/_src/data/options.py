"""A dataset's options. Those that only tune how fast TensorFlow works have no effect here."""

from __future__ import annotations

import copy
import enum
from typing import Any, ClassVar, Self

from tfcompat._src.util import logs


class AutoShardPolicy(enum.IntEnum):
    """How a distributed dataset is divided among workers: by FILE, by element (DATA), or not at all (OFF)."""

    OFF = -1
    AUTO = 0
    FILE = 1
    DATA = 2
    HINT = 3


class AutotuneAlgorithm(enum.Enum):
    """TensorFlow's ways to tune a pipeline. The choice has no effect here."""

    DEFAULT = 0
    HILL_CLIMB = 1
    GRADIENT_DESCENT = 2
    MAX_PARALLELISM = 3
    STAGE_BASED = 4


class ExternalStatePolicy(enum.Enum):
    """What saving an iterator does about state outside it, which is not saved: WARN, IGNORE or FAIL."""

    WARN = 0
    IGNORE = 1
    FAIL = 2


class OptionsBase:
    """A fixed set of typed fields, each None until it is set. A field whose type is such a class is a group."""

    _fields: ClassVar[dict[str, type]] = {}
    _defaults: ClassVar[dict[str, Any]] = {}
    _old_names: ClassVar[dict[str, str]] = {}

    def __init__(self) -> None:
        values = {name: kind() for name, kind in self._fields.items() if issubclass(kind, OptionsBase)}
        vars(self).update(_values=values, _mutable=True)

    def __getattr__(self, name: str) -> Any:
        name = self._old_names.get(name, name)
        if name not in self._fields:
            raise AttributeError(f"'{type(self).__name__}' object has no attribute '{name}'")
        return self._values.get(name, self._defaults.get(name))

    def __setattr__(self, name: str, value: object) -> None:
        if not self._mutable:
            raise ValueError(
                "Mutating `tf.data.Options()` returned by `tf.data.Dataset.options()` has no effect. "
                "Use `tf.data.Dataset.with_options(options)` to set or update dataset options."
            )
        name = self._old_names.get(name, name)
        if name not in self._fields:
            raise AttributeError(f"Cannot set the property {name} on {type(self).__name__}.")
        if not isinstance(value, self._fields[name]):
            raise TypeError(
                f'Property "{name}" must be of type {self._fields[name]}, got: {value} (type: {type(value)})'
            )
        self._values[name] = value

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and all(getattr(self, name) == getattr(other, name) for name in self._fields)

    def _set_mutable(self, mutable: bool) -> None:
        vars(self)["_mutable"] = mutable
        for value in self._values.values():
            if isinstance(value, OptionsBase):
                value._set_mutable(mutable)

    def _merged(self, other: OptionsBase) -> Self:
        merged = type(self)()
        for name, value in (*self._values.items(), *other._values.items()):
            before = merged._values.get(name)
            if isinstance(value, OptionsBase):
                merged._values[name] = before._merged(value)
            elif value != self._defaults.get(name):
                if before is not None and before != value:
                    logs.warning("Changing the value of option %s from %r to %r.", name, before, value)
                merged._values[name] = copy.copy(value)
        return merged


class AutotuneOptions(OptionsBase):
    """`Options.autotune`: budgets for tuning a pipeline. They are kept, and have no effect here."""

    _fields = {"enabled": bool, "autotune_algorithm": AutotuneAlgorithm} | dict.fromkeys(
        ("cpu_budget", "ram_budget", "initial_parallelism", "min_parallelism"), int
    )


class DistributeOptions(OptionsBase):
    """`Options.experimental_distribute`: how a strategy divides the dataset, by `auto_shard_policy`."""

    _fields = {"auto_shard_policy": AutoShardPolicy, "num_devices": int, "auto_shard": bool}
    _defaults = {"auto_shard_policy": AutoShardPolicy.AUTO}


class OptimizationOptions(OptionsBase):
    """`Options.experimental_optimization`: which rewrites TensorFlow may make to a pipeline.

    Only `shuffle_and_repeat_fusion` and `apply_default_optimizations` count here, as they change a shuffle's order.
    """

    _fields = dict.fromkeys(
        "apply_default_optimizations filter_fusion filter_parallelization inject_prefetch seq_interleave_prefetch "
        "map_and_batch_fusion map_and_filter_fusion map_fusion map_parallelization noop_elimination parallel_batch "
        "shuffle_and_repeat_fusion autotune autotune_buffers hoist_random_uniform".split(),
        bool,
    )


class ServiceOptions(OptionsBase):
    """`Options.experimental_service`. It is kept and has no effect: there is no data service here."""

    _fields = {"pinned": bool}


class ThreadingOptions(OptionsBase):
    """`Options.threading`: sizes of thread pools. They are kept, and have no effect here."""

    _fields = {"max_intra_op_parallelism": int, "private_threadpool_size": int}


class Options(OptionsBase):
    """Settings for a whole pipeline, given to `Dataset.with_options`. Those that only tune speed have no effect.

    An unknown field raises AttributeError, and a value of the wrong type TypeError.
    """

    _fields = {
        "autotune": AutotuneOptions,
        "deterministic": bool,
        "experimental_distribute": DistributeOptions,
        "experimental_external_state_policy": ExternalStatePolicy,
        "experimental_optimization": OptimizationOptions,
        "experimental_service": ServiceOptions,
        "experimental_slack": bool,
        "experimental_symbolic_checkpoint": bool,
        "experimental_warm_start": bool,
        "dataset_name": str,
        "framework_type": list,
        "threading": ThreadingOptions,
    }
    _old_names = {"experimental_deterministic": "deterministic", "experimental_threading": "threading"}

    def merge(self, options: Options) -> Options:
        """New options with the settings of both; where they differ, those of `options`."""
        if not isinstance(options, Options):
            raise TypeError(f"All options to be merged should inherit from `OptionsBase`, but got {type(options)}.")
        return self._merged(options)
