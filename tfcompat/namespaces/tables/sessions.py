"""Hooks, monitored sessions and `Supervisor`."""

from tfcompat.namespaces.table import export

_TRAIN = "v1.train python.training.training"
_HOOKS = "python.training.basic_session_run_hooks"
_PUBLIC_HOOKS = f"{_TRAIN} {_HOOKS} tf1.estimator"
_MONITORED = "python.training.monitored_session tf1.contrib.learn.python.learn.monitored_session"

export(
    "training.hooks.base",
    "SessionRunHook SessionRunArgs SessionRunContext SessionRunValues",
    to=f"{_PUBLIC_HOOKS} python.training.session_run_hook",
)
export("training.hooks.base", "SecondOrStepTimer", to=_PUBLIC_HOOKS)
export("training.hooks.base", "_as_graph_element=as_graph_element", to=_HOOKS)
export(
    "training.hooks.control",
    "StopAtStepHook GlobalStepWaiterHook NanLossDuringTrainingError NanTensorHook FeedFnHook FinalOpsHook",
    to=_PUBLIC_HOOKS,
)
export(
    "training.hooks.control",
    "_StopAfterNEvalsHook=StopAfterNEvalsHook _get_or_create_eval_step=get_or_create_eval_step",
    to="python.training.evaluation",
)
export("training.hooks.reporting", "LoggingTensorHook StepCounterHook SummarySaverHook ProfilerHook", to=_PUBLIC_HOOKS)
export("training.hooks.checkpoints", "CheckpointSaverHook CheckpointSaverListener", to=_PUBLIC_HOOKS)
export("training.timeline", "Timeline", to="python.client.timeline")

export("training.sessions.scaffold", "Scaffold", to=f"{_TRAIN} {_MONITORED}")
export("training.sessions.manager", "SessionManager", to=f"{_TRAIN} python.training.session_manager")
export(
    "training.sessions.monitored",
    "SessionCreator ChiefSessionCreator WorkerSessionCreator MonitoredSession SingularMonitoredSession "
    "MonitoredTrainingSession",
    to=f"{_TRAIN} {_MONITORED}",
)
export(
    "training.sessions.wrappers",
    "_WrappedSession=WrappedSession _HookedSession=HookedSession _CoordinatedSession=CoordinatedSession "
    "_RecoverableSession=RecoverableSession",
    to="python.training.monitored_session",
)
export("training.sessions.supervisor", "Supervisor", to=f"{_TRAIN} python.training.supervisor")
export("training.sessions.supervisor", "basic_train_loop", to=f"{_TRAIN} python.training.basic_loops")
export("training.device_setter", "replica_device_setter", to=f"{_TRAIN} python.training.device_setter")
export("training.device_setter", "STANDARD_PS_OPS", to="python.training.device_setter")

export("training.evaluation", "_evaluate_once=evaluate_once", to="python.training.evaluation")
export("training.hooks.control", "StopAfterNEvalsHook get_or_create_eval_step", to="tf1.contrib.training")
export("training.evaluation", "evaluate_once evaluate_repeatedly SummaryAtEndHook", to="tf1.contrib.training")
