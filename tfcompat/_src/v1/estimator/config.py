"""`RunConfig`: where an estimator keeps its files, and how often it writes them."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

from tfcompat._src.distribute.cluster import read_tf_config
from tfcompat._src.runtime.session.server import ClusterSpec

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from tfcompat._src.distribute.strategy import Strategy
    from tfcompat._src.formats.files.paths import Path
    from tfcompat._src.graph.operation import Operation

_DEFAULT: Any = object()
_NOT_NEGATIVE = (
    "save_summary_steps", "save_checkpoints_steps", "save_checkpoints_secs", "keep_checkpoint_max",
    "keep_checkpoint_every_n_hours", "log_step_count_steps",
)  # fmt: skip


class RunConfig:
    """An estimator runs in one process, as the chief.

    Under `train_distribute` or `eval_distribute` each replica takes a batch of its own at every step.
    """

    master = evaluation_master = ""
    is_chief = True
    task_type, task_id, global_id_in_cluster = "worker", 0, 0
    num_ps_replicas, num_worker_replicas = 0, 1
    service = None

    def __init__(
        self,
        model_dir: Path | None = None,
        tf_random_seed: int | None = None,
        save_summary_steps: int | None = 100,
        save_checkpoints_steps: int | None = _DEFAULT,
        save_checkpoints_secs: float | None = _DEFAULT,
        session_config: Message | None = None,
        keep_checkpoint_max: int | None = 5,
        keep_checkpoint_every_n_hours: float = 10000,
        log_step_count_steps: int | None = 100,
        train_distribute: Strategy | None = None,
        device_fn: Callable[[Operation], str] | None = None,
        protocol: str | None = None,
        eval_distribute: Strategy | None = None,
        experimental_distribute: object = None,
        experimental_max_worker_delay_secs: float | None = None,
        session_creation_timeout_secs: float = 7200,
    ) -> None:
        environment = read_tf_config()
        if sum(map(len, environment.get("cluster", {}).values())) > 1:
            raise NotImplementedError("An estimator runs in one process, but TF_CONFIG names a cluster of several.")
        self.cluster_spec = ClusterSpec({})
        self.model_dir = environment.get("model_dir") if model_dir is None else model_dir
        self.tf_random_seed, self.session_config, self.device_fn = tf_random_seed, session_config, device_fn
        self.save_summary_steps, self.log_step_count_steps = save_summary_steps, log_step_count_steps
        self.save_checkpoints_steps = None if save_checkpoints_steps is _DEFAULT else save_checkpoints_steps
        unless_given = 600 if save_checkpoints_steps is _DEFAULT else None
        self.save_checkpoints_secs = unless_given if save_checkpoints_secs is _DEFAULT else save_checkpoints_secs
        self.keep_checkpoint_max = keep_checkpoint_max
        self.keep_checkpoint_every_n_hours = keep_checkpoint_every_n_hours
        self.train_distribute, self.eval_distribute = train_distribute, eval_distribute
        self.experimental_distribute, self.protocol = experimental_distribute, protocol
        self.experimental_max_worker_delay_secs = experimental_max_worker_delay_secs
        self.session_creation_timeout_secs = session_creation_timeout_secs
        self._check()

    def _check(self) -> None:
        if self.model_dir is not None:
            self.model_dir = os.fsdecode(self.model_dir)
            if not self.model_dir:
                raise ValueError("model_dir should be non-empty")
        if self.save_checkpoints_steps is not None and self.save_checkpoints_secs is not None:
            raise ValueError("`save_checkpoints_steps` and `save_checkpoints_secs` cannot be both set.")
        for name in _NOT_NEGATIVE:
            if (getattr(self, name) or 0) < 0:
                raise ValueError(f"{name} should be >= 0")
        strategies = [each for each in (self.train_distribute, self.eval_distribute) if each is not None]
        if self.experimental_distribute is not None or any(each.extended._workers > 1 for each in strategies):
            raise NotImplementedError(
                "An estimator runs in one process; its distribution strategy has several workers."
            )

    def replace(self, **kwargs: object) -> Self:
        """A copy with other values. Setting one of the two checkpoint intervals clears the other."""
        if unknown := kwargs.keys() - vars(self).keys():
            raise ValueError(f"Replacing {sorted(unknown)} is not supported. Allowed are {sorted(vars(self))}.")
        changed, intervals = copy.copy(self), ("save_checkpoints_steps", "save_checkpoints_secs")
        if any(kwargs.get(name) is not None for name in intervals):
            kwargs = dict.fromkeys(intervals) | kwargs
        vars(changed).update(kwargs)
        changed._check()
        return changed
