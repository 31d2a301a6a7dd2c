"""Hooks, monitored sessions and `Supervisor`."""

from tfcompat._src.names.table import export

_TRAIN = "v1.train python.training.training"
_HOOKS = "python.training.basic_session_run_hooks"
_PUBLIC_HOOKS = f"{_TRAIN} {_HOOKS} tf1.estimator v2.estimator"
_MONITORED = "python.training.monitored_session tf1.contrib.learn.python.learn.monitored_session"

export(
    "v1.train.hooks.base",
    "SessionRunHook SessionRunArgs SessionRunContext SessionRunValues",
    to=f"{_PUBLIC_HOOKS} python.training.session_run_hook",
)
export("v1.train.hooks.base", "SecondOrStepTimer", to=_PUBLIC_HOOKS)
export("v1.train.hooks.base", "_as_graph_element=as_graph_element", to=_HOOKS)
export(
    "v1.train.hooks.control",
    "StopAtStepHook GlobalStepWaiterHook NanLossDuringTrainingError NanTensorHook FeedFnHook FinalOpsHook",
    to=_PUBLIC_HOOKS,
)
export(
    "v1.train.hooks.control",
    "_StopAfterNEvalsHook=StopAfterNEvalsHook _get_or_create_eval_step=get_or_create_eval_step",
    to="python.training.evaluation",
)
export("v1.train.hooks.reporting", "LoggingTensorHook StepCounterHook SummarySaverHook ProfilerHook", to=_PUBLIC_HOOKS)
export("v1.train.hooks.checkpoints", "CheckpointSaverHook CheckpointSaverListener", to=_PUBLIC_HOOKS)
export("v1.train.timeline", "Timeline", to="python.client.timeline")

export("v1.train.sessions.scaffold", "Scaffold", to=f"{_TRAIN} {_MONITORED}")
export("v1.train.sessions.manager", "SessionManager", to=f"{_TRAIN} python.training.session_manager")
export(
    "v1.train.sessions.monitored",
    "SessionCreator ChiefSessionCreator WorkerSessionCreator MonitoredSession SingularMonitoredSession "
    "MonitoredTrainingSession",
    to=f"{_TRAIN} {_MONITORED}",
)
export(
    "v1.train.sessions.wrappers",
    "_WrappedSession=WrappedSession _HookedSession=HookedSession _CoordinatedSession=CoordinatedSession "
    "_RecoverableSession=RecoverableSession",
    to="python.training.monitored_session",
)
export("v1.train.sessions.supervisor", "Supervisor", to=f"{_TRAIN} python.training.supervisor")
export("v1.train.sessions.supervisor", "basic_train_loop", to=f"{_TRAIN} python.training.basic_loops")
export("v1.train.device_setter", "replica_device_setter", to=f"{_TRAIN} python.training.device_setter")
export("v1.train.device_setter", "STANDARD_PS_OPS", to="python.training.device_setter")

export("v1.train.evaluation", "_evaluate_once=evaluate_once", to="python.training.evaluation")
export("v1.train.hooks.control", "StopAfterNEvalsHook get_or_create_eval_step", to="tf1.contrib.training")
export("v1.train.evaluation", "evaluate_once", to="tf1.contrib.training")
