"""`TPUEstimator` and its companions, as they behave with `use_tpu=False`."""

from __future__ import annotations

import collections
import contextlib
import enum
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Self

from tfcompat._src.ops.array.creation import identity
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.types import dtypes
from tfcompat._src.v1.contrib.optimizers import WrappingOptimizer
from tfcompat._src.v1.estimator.config import RunConfig
from tfcompat._src.v1.estimator.estimator import Estimator
from tfcompat._src.v1.estimator.spec import EstimatorSpec, ModeKeys, parameter_names
from tfcompat._src.v1.train.hooks.base import SessionRunArgs, SessionRunHook
from tfcompat._src.v1.train.optimizers.base import Optimizer
from tfcompat._src.variables.scope import variable_scope
from tfcompat._src.variables.scope_state import get_variable_scope

if TYPE_CHECKING:
    from tfcompat._src.formats.files.paths import Path
    from tfcompat._src.graph.graph import Graph
    from tfcompat._src.graph.tensor import Tensor, TensorLike
    from tfcompat._src.types.dtypes import DType
    from tfcompat._src.v1.estimator.estimator import WarmStartSettings
    from tfcompat._src.v1.train.arguments import Fetches
    from tfcompat._src.v1.train.hooks.base import SessionRunContext
    from tfcompat._src.variables.base import Variable
    from tfcompat._src.variables.scope_state import VariableScope


class InputPipelineConfig(enum.IntEnum):
    """The ways to feed TPU cores. A `TPUConfig` stores the choice; off a TPU it changes nothing."""

    PER_SHARD_V1, PER_HOST_V1, PER_HOST_V2, BROADCAST, SLICED = range(1, 6)


_TPUSettings = collections.namedtuple(
    "_TPUSettings",
    "iterations_per_loop num_shards num_cores_per_replica per_host_input_for_training tpu_job_name "
    "initial_infeed_sleep_secs input_partition_dims eval_training_input_configuration "
    "experimental_host_call_every_n_steps",
    defaults=(2, None, None, True, None, None, None, InputPipelineConfig.PER_HOST_V1, 1),
)


class TPUConfig(_TPUSettings):
    """Settings for a TPU, kept for programs to read. `TPUEstimator` runs off a TPU here, and uses none of them."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        given = _TPUSettings(*args, **kwargs)
        if isinstance(per_host := given.per_host_input_for_training, bool):
            mode = InputPipelineConfig.PER_HOST_V1 if per_host else InputPipelineConfig.PER_SHARD_V1
            given = given._replace(per_host_input_for_training=mode)
        return super().__new__(cls, *given)


class TPURunConfig(RunConfig):
    """A `RunConfig` with a `tpu_config`. Unlike TensorFlow's, it refuses a `master`: the estimator runs in this
    process.
    """

    def __init__(
        self,
        tpu_config: TPUConfig | None = None,
        evaluation_master: str | None = None,
        master: str | None = None,
        cluster: object = None,
        **kwargs: Any,
    ) -> None:
        if master or evaluation_master:
            raise NotImplementedError(f"An estimator runs in this process, not on {master or evaluation_master!r}.")
        super().__init__(**kwargs)
        self.tpu_config, self.cluster = tpu_config or TPUConfig(), cluster


class _RunEachStep(SessionRunHook):
    def __init__(self, fetches: Fetches) -> None:
        self._fetches = fetches

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        return SessionRunArgs(self._fetches)


def _called(function_and_tensors: Any) -> Any:
    if function_and_tensors is None:
        return None
    function, tensors = function_and_tensors
    return function(**tensors) if isinstance(tensors, dict) else function(*tensors)


_SPEC_FIELDS = (
    "mode predictions loss train_op eval_metrics export_outputs scaffold_fn host_call training_hooks "
    "evaluation_hooks prediction_hooks"
)


class TPUEstimatorSpec(collections.namedtuple("TPUEstimatorSpec", _SPEC_FIELDS, defaults=[None] * 10)):  # type: ignore[misc]
    """Like `EstimatorSpec`; `eval_metrics` and `host_call` are each a function and its tensors."""

    def as_estimator_spec(self) -> EstimatorSpec:
        fields = self._asdict()
        fields["eval_metric_ops"] = _called(fields.pop("eval_metrics"))
        host_ops = _called(fields.pop("host_call"))
        fields["scaffold"] = (fields.pop("scaffold_fn") or (lambda: None))()
        for name in ("training_hooks", "evaluation_hooks", "prediction_hooks"):
            fields[name] = [*(fields[name] or ()), *([] if host_ops is None else [_RunEachStep(host_ops)])]
        return EstimatorSpec(**fields)


class TPUEstimator(Estimator):
    """An estimator that gives its functions each mode's batch size as `params["batch_size"]`."""

    def __init__(
        self,
        model_fn: Any = None,
        model_dir: Path | None = None,
        config: TPURunConfig | None = None,
        params: Any = None,
        use_tpu: bool = True,
        train_batch_size: int | None = None,
        eval_batch_size: int | None = None,
        predict_batch_size: int | None = None,
        batch_axis: object = None,
        eval_on_tpu: bool = True,
        export_to_tpu: bool = True,
        export_to_cpu: bool = True,
        warm_start_from: Path | WarmStartSettings | None = None,
        embedding_config_spec: object = None,
        export_saved_model_api_version: object = None,
    ) -> None:
        if not isinstance(config, TPURunConfig):
            raise ValueError("`config` must be provided with type `tpu_config.RunConfig`")
        if params is not None and any(key in params for key in ("batch_size", "context")):
            raise ValueError(f"['batch_size', 'context'] are reserved keys but existed in params {params}.")
        if use_tpu or embedding_config_spec is not None or not export_to_cpu:
            raise NotImplementedError("TPUEstimator does not shard over TPU cores or export to them: use_tpu=False.")
        takes_params = model_fn is not None and "params" in parameter_names(model_fn)
        super().__init__(model_fn, model_dir, config, params if takes_params else None, warm_start_from)
        self._params = self._params if takes_params else params or {}
        sizes = train_batch_size, eval_batch_size, predict_batch_size
        self._batch_sizes = dict(zip((ModeKeys.TRAIN, ModeKeys.EVAL, ModeKeys.PREDICT), sizes))

    def _create_global_step(self, graph: Graph) -> Variable:
        with variable_scope(get_variable_scope(), use_resource=True, auxiliary_name_scope=False):
            return super()._create_global_step(graph)

    def _params_for(self, mode: str) -> Any:
        params = self.params
        for key, value in {"batch_size": self._batch_sizes[mode], "use_tpu": False}.items():
            if value is None:
                continue
            if hasattr(params, "add_hparam"):
                (params.set_hparam if key in params else params.add_hparam)(key, value)
            else:
                params[key] = value
        return params


class CrossShardOptimizer(WrappingOptimizer):
    """There is one shard, so the gradients are the wrapped optimizer's own."""

    def __init__(
        self,
        opt: Optimizer,
        reduction: str = "weighted_mean",
        name: str = "CrossShardOptimizer",
        group_assignment: Sequence[Sequence[int]] | None = None,
    ) -> None:
        if reduction not in ("weighted_sum", "weighted_mean"):
            raise ValueError(f"Unsupported reduction: {reduction}.")
        if not isinstance(opt, Optimizer):
            raise TypeError(f"CrossShardOptimizer only works with tf.train.Optimizer, not {type(opt).__name__}.")
        _require_one_shard(group_assignment)
        super().__init__(opt, name)


def _require_one_shard(group_assignment: Sequence[Sequence[int]] | None) -> None:
    if group_assignment is not None and sum(map(len, group_assignment)) > 1:
        raise ValueError(f"There is one shard, but group_assignment names several: {group_assignment}")


def cross_replica_sum(
    x: TensorLike, group_assignment: Sequence[Sequence[int]] | None = None, name: str | None = None
) -> Tensor:
    """The sum over the one shard."""
    _require_one_shard(group_assignment)
    return identity(x, name)


class TpuContext:
    """`number_of_shards` is None outside a sharded computation, which is how programs tell that they are off a TPU."""

    number_of_shards: int | None = None

    def set_number_of_shards(self, number_of_shards: int | None) -> None:
        self.number_of_shards = number_of_shards


_context = TpuContext()


def get_tpu_context() -> TpuContext:
    """The process's one `TpuContext`. Its `number_of_shards` is None unless the program sets it."""
    return _context


def _kept_in_float32(
    getter: Callable[..., Variable | Tensor], *args: object, dtype: DType | None = None, **kwargs: object
) -> Variable | Tensor:
    if dtype != dtypes.bfloat16:
        return getter(*args, dtype=dtype, **kwargs)
    return cast(getter(*args, dtype=dtypes.float32, **kwargs), dtypes.bfloat16)


@contextlib.contextmanager
def bfloat16_scope(name: str | None = None) -> Iterator[VariableScope]:
    """Variables asked for as bfloat16 are stored as float32, and cast."""
    with variable_scope(name or "", custom_getter=_kept_in_float32) as scope:
        yield scope
