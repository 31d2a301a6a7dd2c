"""Names that give programs their structure: scopes, files, flags, logs, sessions, hooks and estimators."""

import gzip
import json
import logging
import os
import sys
import types
from pathlib import Path

import numpy as np


def cases(tf, t):
    x = t.x
    O, L, T, E = "python.framework.ops.", "python.ops.lookup_ops.", "python.training.", "python.estimator."
    H, G = T + "basic_session_run_hooks.", "python.platform.tf_logging."

    def names(items):
        return [each.name for each in items]

    def logged(function):
        logger, records = tf.get_logger(), []
        handler, level = logging.Handler(), logger.level
        handler.emit = records.append
        logger.addHandler(handler)
        logger.setLevel(logging.DEBUG)
        try:
            function()
        finally:
            logger.removeHandler(handler)
            logger.setLevel(level)
        return [[each.levelname, each.getMessage()] for each in records]

    def flag(define):
        values = tf.flags.FlagValues()
        define("fast", True, "help", flag_values=values)
        return [values["fast"].value, values(["program", "--nofast", "rest"]), values.fast]

    def required(f):
        values = tf.flags.FlagValues()
        tf.flags.DEFINE_string("path", None, "help", flag_values=values)
        f("path", flag_values=values)
        return [t.raises(lambda: values(["program"])), values(["program", "--path=a"])]

    def saved():
        tf.Variable([1.0, 2.0], name="w")
        return t.start(tf.train.Saver()).save(tf.get_default_session(), "./model", 3)

    def records(options):
        with tf.python_io.TFRecordWriter("r", options) as writer:
            writer.write(b"one")
        return [Path("r").read_bytes()[:2], list(tf.python_io.tf_record_iterator("r", options))]

    def interactive(f):
        session = f()
        try:
            return [tf.get_default_session() is session, x(2).eval()]
        finally:
            session.close()

    def drained(tensor):
        t.start()
        coordinator, seen = tf.train.Coordinator(), []
        threads = tf.train.start_queue_runners(coord=coordinator)
        end = t.raises(lambda: [seen.append(t.run(tensor)) for _ in range(9)])
        coordinator.request_stop()
        coordinator.join(threads)
        return [seen, end]

    def queued(runner, add):
        queue = tf.FIFOQueue(2, tf.int32, [])
        add(runner(queue, [queue.enqueue(tf.train.limit_epochs(5, 3))]))
        return drained(queue.dequeue())

    def elements(dataset):
        return drained(tf.data.make_one_shot_iterator(dataset).get_next())

    def trained(make_hook):
        step = tf.assign_add(tf.train.get_or_create_global_step(), 1)
        with tf.train.MonitoredSession(hooks=[make_hook()]) as session:
            return [session.run(step) for _ in range(5)]

    def events(folder):
        tf.summary.FileWriterCache.clear()
        return [each for file in Path(folder).glob("events*") for each in tf.train.summary_iterator(str(file))]

    def written(writer_class):
        with writer_class("run") as writer:
            writer.add_summary(tf.Summary(), 1)

    def requested(f):
        seen, hook = [], tf.train.SessionRunHook()
        fed = tf.placeholder(tf.int32)
        double = fed * 2
        hook.before_run = lambda context: f({"double": double}, {fed: 4})
        hook.after_run = lambda context, values: seen.append(values.results)
        return [trained(lambda: hook), seen]

    def evaluated(evaluate=None, stop=None):
        evaluate = evaluate or t.find(T + "evaluation._evaluate_once")
        path = saved()
        total = tf.Variable(0, collections=["local_variables"])
        hooks = [(stop or t.find(T + "evaluation._StopAfterNEvalsHook"))(3)]
        return evaluate(path, eval_ops=tf.assign_add(total, 2), final_ops=total, hooks=hooks)

    def timeline(f):
        metadata = tf.RunMetadata()
        node = metadata.step_stats.dev_stats.add(device="/cpu:0").node_stats.add(node_name="a", all_start_micros=5)
        node.all_end_rel_micros, node.timeline_label = 3, "a = Add()"
        trace = json.loads(f(metadata.step_stats).generate_chrome_trace_format())["traceEvents"]
        return [[each["name"], each["ts"], each["dur"]] for each in trace if each["ph"] == "X"]

    def cell(f):
        members = {"state_size": 2, "output_size": 2, "call": lambda self, now, state: (now + state, now * 2)}
        return tf.nn.dynamic_rnn(type("Cell", (f,), members)(), x(1, 3, 2), dtype=tf.float32)

    def helper(f):
        inner = tf.contrib.seq2seq.TrainingHelper(x(1, 2, 2), [2])
        members = "batch_size sample_ids_shape sample_ids_dtype initialize sample next_inputs".split()
        own = type("Own", (f,), {each: property(lambda _, each=each: getattr(inner, each)) for each in members})()
        rnn = tf.nn.rnn_cell.BasicRNNCell(2)
        with tf.variable_scope("s", initializer=tf.constant_initializer(0.3)):
            decoder = tf.contrib.seq2seq.BasicDecoder(rnn, own, x(1, 2))
            return t.start(tf.contrib.seq2seq.dynamic_decode(decoder)[0].rnn_output)

    def signature(output):
        made = output.as_signature_def({"in": tf.placeholder(tf.string, [None], "in")})
        return [made.method_name, sorted(made.inputs), {key: each.dtype for key, each in made.outputs.items()}]

    def model(features, mode):
        weight = tf.get_variable("w", initializer=[0.0, 0.0])
        step = tf.assign_add(tf.train.get_global_step(), 1)
        return tf.estimator.EstimatorSpec(mode, {"y": features["x"] * weight}, tf.reduce_sum(weight), step)

    def estimator(**options):
        return tf.estimator.Estimator(model, "run", **options).train(lambda: {"x": x(1, 2)}, steps=1)

    def predictor(f):
        def receiver():
            features = {"x": tf.placeholder(tf.float32, [None, 2])}
            return tf.estimator.export.ServingInputReceiver(features, features)

        return f(estimator(warm_start_from=saved()).export_saved_model("out", receiver))({"x": [[3.0, 4.0]]})

    def gradient(f):
        name = "OldNamesTriple"
        f(name)(lambda op, grad: grad * 3)
        value = x(2)
        with tf.get_default_graph().gradient_override_map({"Identity": name}):
            return tf.gradients(tf.identity(value), value)

    def conversion(f):
        kind = type("Box", (), {})
        f(kind, lambda value, dtype=None, name=None, as_ref=False: tf.constant(4.0))
        return tf.add(kind(), 1.0)

    def undocumented(f):
        module = sys.modules["old_names_sample"] = types.ModuleType("old_names_sample", "@@kept")
        module.kept = module.allowed = module.dropped = 1
        f(module.__name__, ["allowed"])
        return [each for each in dir(sys.modules.pop(module.__name__)) if not each.startswith("_")]

    def absolute(value):
        if value < 0:
            value = -value
        return value

    def embedding(f):
        column = tf.feature_column.embedding_column(tf.feature_column.categorical_column_with_identity("k", 3), 2)
        return [isinstance(column, f), isinstance(column.categorical_column, f), column.name, column.dimension]

    def mnist(f):
        for prefix in ("train", "t10k"):
            for kind, head in (("images-idx3", [2051, 5002, 1, 2]), ("labels-idx1", [2049, 5002])):
                body = (np.arange(np.prod(head[1:])) % 10).astype(np.uint8).tobytes()
                Path(f"{prefix}-{kind}-ubyte.gz").write_bytes(gzip.compress(np.array(head, ">u4").tobytes() + body))
        data = f(".")
        return [data.train.images, data.train.labels, data.validation.num_examples]

    def switched(f, read):
        before = read()
        f(not before)
        after = read()
        f(before)
        return [after != before, read() == before]

    def traces(f):
        calls = []
        function = tf.function(lambda: calls.append(1))
        f(True)
        try:
            function(), function()
        finally:
            f(False)
        return len(calls)

    def partitioned(partitioner):
        return tf.get_variable("p", [6, 2], partitioner=partitioner, initializer=tf.ones_initializer())

    def summaries(f):
        """Uses every name of `contrib.summary` that maps to it."""
        summary, step = tf.contrib.summary, tf.assign_add(tf.train.get_or_create_global_step(), 1)
        with summary.create_file_writer("run").as_default():
            with summary.record_summaries_every_n_global_steps(2):
                summary.scalar("a", 1.5)
                summary.image("b", x(1, 2, 2, 1))
            with summary.always_record_summaries():
                summary.histogram("c", x(3))
            summary.initialize()
            t.start()
            for _ in range(3):
                t.plain([summary.all_summary_ops(), step])
            t.run(t.find("python.ops.summary_ops_v2.flush")())
        return sorted([e.step, v.tag, v.simple_value] for e in events("run") for v in e.summary.value)

    def options(f):
        made = f()
        made.experimental_deterministic = False
        data = tf.data.Dataset.range(2).with_options(made)
        return [data.options().experimental_deterministic, elements(data)]

    return {
        "get_variable_scope python.ops.variable_scope.get_variable_scope": lambda f: t.inside(
            tf.variable_scope("a", reuse=True), lambda: [f().name, f().reuse]
        ),
        "VariableScope python.ops.variable_scope.VariableScope": lambda f: t.inside(
            tf.variable_scope(f(False, "b")), lambda: tf.get_variable("v", [1]).name
        ),
        "op_scope": lambda f: t.inside(f([x(1)], None, "fallback"), lambda: x(1).name),
        "init_scope": lambda f: t.inside(
            tf.control_dependencies([x(1)]),
            lambda: [len(x(1).op.control_inputs), t.inside(f(), lambda: len(x(1).op.control_inputs))],
        ),
        O + "colocate_with": lambda f: t.inside(f(tf.Variable(1.0, name="v")), lambda: x(1).op.colocation_groups()),
        O + "add_to_collections": lambda f: [f(["a", "b", "a"], 1), tf.get_collection("a"), tf.get_collection("b")],
        O + "get_collection_ref": lambda f: [f("a").append(2), tf.get_collection("a")],
        O + "RegisterGradient": gradient,
        O + "register_proto_function": lambda f: t.raises(lambda: f("old_names", to_proto=3)),
        f"Operation {O}Operation": lambda f: [isinstance(each, f) for each in (x(1), x(1).op, tf.no_op())],
        "register_tensor_conversion_function": conversion,
        "get_static_value python.framework.tensor_util.constant_value": lambda f: [
            f(tf.shape(x(2, 3))),
            f(tf.placeholder(tf.int32)),
        ],
        "dimension_value python.framework.tensor_shape.dimension_value": lambda f: [
            f(tf.Dimension(3)),
            f(tf.Dimension(None)),
            f(2),
        ],
        "python.framework.tensor_shape.unknown_shape": lambda f: [f(), f(2)],
        "DeviceSpec python.framework.device_spec.DeviceSpecV1": lambda f: [
            f(job="ps", device_type="GPU", device_index=1).to_string(),
            f.from_string("/task:2").task,
        ],
        "get_default_session": lambda f: [f().graph is tf.get_default_graph(), f().run(x(2))],
        "InteractiveSession": interactive,
        "GPUOptions": lambda f: f(allow_growth=True, per_process_gpu_memory_fraction=0.5).SerializeToString(),
        "initialize_all_variables": lambda f: [tf.Variable(2.0), t.run(f())],
        "all_variables": lambda f: [tf.Variable(1, False, name="a").name, names(f())],
        "is_variable_initialized": lambda f: [[t.run(f(v)), t.start(f(v))] for v in [tf.Variable(1)]],
        "moving_average_variables": lambda f: t.start(
            [tf.train.ExponentialMovingAverage(0.5).apply([tf.Variable(1.0)]), names(f())]
        ),
        T + "moving_averages.assign_moving_average": lambda f: t.start(
            [f(tf.Variable(0.0), 3.0, 0.9), f(tf.Variable(1.0), 3.0, 0.9, zero_debias=False)]
        ),
        "python.ops.control_flow_ops.with_dependencies": lambda f: [
            t.start([f([tf.assign(v, 5)], x(1)), v]) for v in [tf.Variable(1)]
        ],
        "python.ops.partitioned_variables.variable_axis_size_partitioner": lambda f: names(partitioned(f(16))),
        "python.ops.variables.PartitionedVariable": lambda f: [
            isinstance(each, f) for each in (partitioned(tf.fixed_size_partitioner(2)), tf.Variable(1))
        ],
        "python.ops.resources.shared_resources": lambda f: f(),
        "python.ops.resources.initialize_resources": lambda f: [
            [f([types.SimpleNamespace(create=v.initializer)]), v] for v in [tf.Variable(3)]
        ],
        "losses.add_loss": lambda f: [f(x(1)), f(tf.constant([2.0])), tf.losses.get_losses()],
        "losses.get_regularization_losses": lambda f: t.start(
            [tf.get_variable("a/v", initializer=x(2), regularizer=tf.nn.l2_loss), f(), f("b")]
        ),
        "contrib.rnn.RNNCell": cell,
        "contrib.seq2seq.Helper": helper,
        "contrib.seq2seq.AttentionWrapperState": lambda f: [f._fields, f(*[x(1)] * 6).clone(time=x(1) * 2).time],
        "contrib.eager.implicit_gradients": lambda f: [
            t.start(f(lambda v=v: v * v)()) for v in [tf.Variable(3.0, use_resource=True)]
        ],
        "autograph.to_graph": lambda f: f(absolute)(tf.constant(-2)),
        "python.layers.utils.smart_cond": lambda f: [
            f(each, lambda: x(1), lambda: x(2)) for each in (True, tf.constant(False))
        ],
        "python.layers.utils.conv_output_length": lambda f: [f(9, 3, each, 2) for each in ("same", "valid", "full")],
        "gfile.MakeDirs io.gfile.makedirs": lambda f: [f("a/b"), f("a/b"), os.listdir("a")],
        "io.gfile.exists gfile.Exists gfile.IsDirectory io.gfile.isdir": lambda f: [f(t.file("a/b")), f("a"), f("c")],
        "gfile.Glob": lambda f: [t.file("a/b.txt"), t.file("a/c.csv"), f("a/*.txt")],
        "gfile.ListDirectory io.gfile.listdir": lambda f: [t.file("a/b"), f("a"), t.raises(lambda: f("c"))],
        "gfile.GFile gfile.Open gfile.FastGFile python.platform.gfile.FastGFile": lambda f: [
            f(t.file("a")).readlines(),
            f("a", "rb").read(3),
            t.raises(lambda: f("b").read()),
        ],
        "gfile.DeleteRecursively io.gfile.rmtree": lambda f: [
            t.file("a/b/c"),
            f("a"),
            os.listdir("."),
            t.raises(lambda: f("a")),
        ],
        "gfile.Remove": lambda f: [f(t.file("a")), os.listdir("."), t.raises(lambda: f("a"))],
        "gfile.Rename io.gfile.copy": lambda f: [
            f(t.file("a"), "b"),
            sorted(os.listdir(".")),
            t.raises(lambda: f(t.file("a"), "b")),
        ],
        "python.lib.io.file_io.write_string_to_file": lambda f: [f("a", "é"), Path("a").read_bytes()],
        "python_io.TFRecordCompressionType": lambda f: [f.NONE, f.ZLIB, records(tf.python_io.TFRecordOptions(f.GZIP))],
        "python_io.TFRecordOptions": lambda f: [records(f("ZLIB")), records(f(""))],
        "contrib.learn.python.learn.datasets.mnist.load_mnist": mnist,
        """flags.DEFINE_float flags.DEFINE_integer flags.DEFINE_string app.flags.DEFINE_float app.flags.DEFINE_string
        python.platform.flags.DEFINE_float python.platform.flags.DEFINE_integer
        python.platform.flags.DEFINE_string""": lambda f: [
            [f("n", "1", "help", flag_values=v).default, v(["program", "--n=2"]), repr(v.n)]
            for v in [tf.flags.FlagValues()]
        ],
        "python.platform.flags.FLAGS": lambda f: [f is tf.flags.FLAGS, "no_such_flag" in f],
        "app.flags.DEFINE_boolean flags.DEFINE_boolean flags.DEFINE_bool python.platform.flags.DEFINE_bool": flag,
        "flags.mark_flag_as_required": required,
        f"logging.warning {G}warn {G}warning {G}debug logging.info {G}info {G}error": lambda f: logged(
            lambda: f("%d left", 3)
        ),
        """logging.ERROR data.experimental.AUTOTUNE saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY
        saved_model.tag_constants.SERVING python.saved_model.tag_constants.SERVING
        python.estimator.model_fn.LOSS_METRIC_KEY""": lambda f: f,
        "version.VERSION": lambda f: f[:4],
        "version.GIT_VERSION": lambda f: isinstance(f, str),
        "python.tf2.enabled test.is_gpu_available python.platform.test.is_gpu_available "
        "distribute.has_strategy": lambda f: f(),
        "python.client.device_lib.list_local_devices": lambda f: [f()[0].name, f()[0].device_type],
        "python.client.timeline.Timeline": timeline,
        "config.experimental.set_memory_growth": lambda f: t.raises(
            lambda: f(tf.config.experimental.list_physical_devices("CPU")[0], True)
        ),
        "config.set_soft_device_placement": lambda f: switched(f, tf.config.get_soft_device_placement),
        "config.experimental_run_functions_eagerly": traces,
        "disable_eager_execution disable_v2_behavior": lambda f: [f(), tf.executing_eagerly()],
        "distribute.ReduceOp": lambda f: [f.SUM.value, f.MEAN.value],
        "distribute.get_strategy": lambda f: [f().num_replicas_in_sync, f().experimental_local_results(x(1))],
        "distribute.Strategy": lambda f: [
            isinstance(each, f) for each in (tf.distribute.OneDeviceStrategy("/cpu:0"), 1)
        ],
        "distribute.ReductionToOneDevice": lambda f: (
            tf.distribute.MirroredStrategy(["/cpu:0"], f()).num_replicas_in_sync
        ),
        "train.ClusterSpec": lambda f: [
            [each.as_dict(), each.num_tasks("ps"), each.task_address("ps", 1)] for each in [f({"ps": ["a:1", "b:2"]})]
        ],
        "python.util.compat.as_bytes compat.as_text": lambda f: [f("é"), f(b"a"), t.raises(lambda: f(1))],
        "python.util.compat.integral_types": lambda f: [isinstance(each, f) for each in (1, np.int8(1), 1.0)],
        "python.util.deprecation.deprecated": lambda f: [
            f(None, "Stop.")(absolute)(-1),
            t.raises(lambda: f("soon", "Stop.")),
        ],
        "python.util.deprecation.deprecated_argument_lookup": lambda f: [
            f("new", None, "old", 2),
            f("new", 1, "old", None),
            t.raises(lambda: f("new", 1, "old", 2)),
        ],
        "python.util.tf_inspect.getfullargspec python.util.tf_inspect.getargspec": lambda f: f(
            lambda a, b=2, *c, **d: 0
        )[:4],
        "python.util.all_util.remove_undocumented": undocumented,
        "core.protobuf.saver_pb2.SaverDef": lambda f: f(max_to_keep=3, version=f.V2).SerializeToString(),
        "core.framework.variable_pb2.VariableDef": lambda f: f(variable_name="v", trainable=True).SerializeToString(),
        f"train.load_checkpoint train.NewCheckpointReader {T}training.NewCheckpointReader": lambda f: [
            [each.get_variable_to_shape_map(), each.get_tensor("w")] for each in [f(saved())]
        ],
        "train.checkpoints_iterator": lambda f: [saved(), list(f(".", timeout=0))],
        f"train.QueueRunner {T}queue_runner.QueueRunner": lambda f: queued(f, tf.train.add_queue_runner),
        f"train.add_queue_runner {T}queue_runner.add_queue_runner": lambda f: queued(tf.train.QueueRunner, f),
        "train.input_producer": lambda f: drained(f([4, 5], num_epochs=2, shuffle=False).dequeue()),
        T + "input.limit_epochs": lambda f: drained(f(3, 2)),
        "python.ops.io_ops.ReaderBase": lambda f: [isinstance(each, f) for each in (tf.TextLineReader(), 1)],
        "data.Options": options,
        "data.experimental.prefetch_to_device": lambda f: elements(tf.data.Dataset.range(3).apply(f("/cpu:0"))),
        "python.data.ops.dataset_ops.DatasetV2": lambda f: elements(f.range(3).batch(2)),
        L + "index_table_from_tensor": lambda f: t.start(f(["a", "c"], 2).lookup(tf.constant(["c", "z"]))),
        f"contrib.lookup.index_table_from_file {L}index_table_from_file": lambda f: t.start(
            f(t.file("words"), 2).lookup(tf.constant(["c", "z"]))
        ),
        f"contrib.lookup.index_to_string_table_from_file {L}index_to_string_table_from_file": lambda f: t.start(
            f(t.file("words")).lookup(tf.constant([1, 7], tf.int64))
        ),
        L + "index_to_string_table_from_tensor": lambda f: t.start(f(["a", "b"]).lookup(tf.constant([1, 7], tf.int64))),
        f"{L}HashTable {L}StaticHashTable": lambda f: t.start(
            f(tf.lookup.KeyValueTensorInitializer(["a"], [4]), -1).lookup(tf.constant(["a", "b"]))
        ),
        f"train.CheckpointSaverHook {H}CheckpointSaverHook {T}training.CheckpointSaverHook": lambda f: [
            trained(lambda: f("run", save_steps=2)),
            sorted(names(Path("run").glob("*.index"))),
            bool(events("run")),
        ],
        H + "StepCounterHook": lambda f: [
            trained(lambda: f(2, output_dir="run")),
            sorted({v.tag for e in events("run") for v in e.summary.value}),
        ],
        f"estimator.SessionRunArgs {H}SessionRunArgs {T}session_run_hook.SessionRunArgs": requested,
        f"{T}training.assert_global_step {T}training_util.assert_global_step": lambda f: [
            t.raises(lambda each=each: f(tf.Variable(each))) for each in (1, 1.0, [1])
        ],
        T + "evaluation._StopAfterNEvalsHook": lambda f: evaluated(stop=f),
        T + "evaluation._evaluate_once": evaluated,
        T + "evaluation._get_or_create_eval_step": lambda f: t.start([f(), f() is f(), names(tf.local_variables())]),
        "python.summary.summary.FileWriterCache": lambda f: [
            f.get("a") is f.get("a"),
            f.get("a").get_logdir(),
            f.clear(),
        ],
        "summary.all_v2_summary_ops python.ops.summary_ops_v2.summary_writer_initializer_op": lambda f: f(),
        E + "export.export_output.ClassificationOutput": lambda f: signature(f(x(1, 2), tf.constant([["a", "b"]]))),
        f"estimator.export.PredictOutput {E}export.export_output.PredictOutput "
        f"{E}export.export_output.RegressionOutput": lambda f: signature(f(x(2))),
        f"{E}model_fn._TPUEstimatorSpec contrib.tpu.TPUEstimatorSpec": lambda f: (
            f("infer", {"y": x(2)}).as_estimator_spec().predictions
        ),
        E + "canned.optimizers.get_optimizer_instance": lambda f: [
            f("Adagrad", 0.1).get_name(),
            t.raises(lambda: f("No", 1)),
        ],
        E + "estimator._verify_model_fn_args": lambda f: [f(model, None), t.raises(lambda: f(lambda labels: 0, None))],
        E + "estimator.Estimator": lambda f: list(
            f(model, "run").train(lambda: {"x": x(1, 2)}, steps=2).get_variable_names()
        ),
        E + "model_fn.EstimatorSpec": lambda f: [f("infer", x(2)).predictions, t.raises(lambda: f("train"))],
        E + "model_fn.ModeKeys": lambda f: [f.TRAIN, f.EVAL, f.PREDICT],
        "estimator.tpu.TPUEstimator": lambda f: (
            f(
                lambda features, mode, params: model(features, mode),
                "run",
                tf.estimator.tpu.RunConfig(),
                use_tpu=False,
                train_batch_size=4,
            )
            .train(lambda params: {"x": x(params["batch_size"], 2)}, steps=2)
            .get_variable_value("global_step")
        ),
        """contrib.tpu.InputPipelineConfig estimator.tpu.InputPipelineConfig
        contrib.tpu.python.tpu.tpu_config.InputPipelineConfig""": lambda f: [
            f.PER_SHARD_V1 + 0,
            f.PER_HOST_V2 + 0,
            f.BROADCAST + 0,
        ],
        "contrib.tpu.TPUConfig estimator.tpu.TPUConfig": lambda f: [f(5, 8)[:3], f().per_host_input_for_training + 0],
        "estimator.tpu.RunConfig contrib.tpu.python.tpu.tpu_config.RunConfig": lambda f: [
            f().tpu_config.iterations_per_loop,
            f(model_dir="a").model_dir,
            f().save_checkpoints_secs,
        ],
        "contrib.learn.RunConfig": lambda f: [
            f().keep_checkpoint_max,
            f(tf_random_seed=3).tf_random_seed,
            f().is_chief,
        ],
        "python.tpu.tpu_function.get_tpu_context": lambda f: f().number_of_shards,
        T + "session_run_hook.SessionRunHook": lambda f: trained(
            lambda: type("Hook", (f,), {"before_run": lambda self, context: tf.train.SessionRunArgs([])})()
        ),
        H + "StopAtStepHook": lambda f: t.raises(lambda: trained(lambda: f(last_step=2))),
        H + "FinalOpsHook": lambda f: [[trained(lambda h=h: h), h.final_ops_values] for h in [f(x(2))]],
        T + "training.LoggingTensorHook": lambda f: [
            each[1][:9]
            for each in logged(lambda: trained(lambda: f({"seen": tf.constant(12)}, 2)))
            if "seen" in each[1]
        ],
        f"{T}monitored_session.MonitoredSession {T}monitored_session.MonitoredTrainingSession "
        "contrib.learn.python.learn.monitored_session.MonitoredSession": lambda f: [
            f().run(v) for v in [tf.Variable(3)]
        ],
        T + "monitored_session.ChiefSessionCreator": lambda f: [f().create_session().run(v) for v in [tf.Variable(3)]],
        T + "monitored_session.Scaffold": lambda f: [[f().finalize().init_op, v] for v in [tf.Variable(3)]],
        T + "supervisor.Supervisor": lambda f: [f().prepare_or_wait_for_session().run(v) for v in [tf.Variable(3)]],
        T + "saver.Saver": lambda f: [
            [f().restore(tf.get_default_session(), p), tf.global_variables()] for p in [saved()]
        ],
        T + "coordinator.Coordinator": lambda f: [[c.should_stop(), c.request_stop(), c.should_stop()] for c in [f()]],
        T + "queue_runner_impl.start_queue_runners": lambda f: f(),
        T + "input.batch": lambda f: drained(f([tf.train.limit_epochs(5, 4)], 2)),
        T + "input.string_input_producer": lambda f: drained(f(["a", "b"], 1, False).dequeue()),
        T + "device_setter.replica_device_setter": lambda f: t.inside(
            tf.device(f(2)), lambda: [tf.Variable(1).device, tf.Variable(1).device, x(1).device]
        ),
        f"{T}training.get_global_step {T}training_util.get_global_step": lambda f: [
            f(),
            tf.train.create_global_step().name,
            f().name,
        ],
        f"{T}training_util.create_global_step {T}training_util.get_or_create_global_step "
        "contrib.framework.get_or_create_global_step": lambda f: [t.start(f()), t.raises(f)],
        f"train.global_step {T}training_util.global_step": lambda f: f(
            tf.get_default_session(), t.start(tf.Variable(4))
        ),
        "python_io.TFRecordWriter python_io.tf_record_iterator": lambda f: [
            records(None),
            list(f("r")) if f is tf.python_io.tf_record_iterator else [f("r").close(), Path("r").read_bytes()],
        ],
        "python.ops.io_ops.TFRecordReader": lambda f: [
            records(None),
            drained(f().read(tf.train.string_input_producer(["r"], 1))),
        ],
        "read_file": lambda f: f(t.file("a")),
        L + "TextFileInitializer": lambda f: t.start(
            tf.lookup.StaticHashTable(f(t.file("a"), tf.string, -2, tf.int64, -1), -1).lookup(tf.constant("c"))
        ),
        L + "tables_initializer": lambda f: [
            [f(), table.size()] for table in [tf.contrib.lookup.index_table_from_tensor(["a"])]
        ],
        "contrib.data.map_and_batch data.experimental.map_and_batch": lambda f: elements(
            tf.data.Dataset.range(5).apply(f(lambda n: n * 2, 2))
        ),
        "contrib.data.parallel_interleave data.experimental.parallel_interleave": lambda f: elements(
            tf.data.Dataset.range(4).apply(f(tf.data.Dataset.range, 2))
        ),
        "contrib.data.batch_and_drop_remainder": lambda f: elements(tf.data.Dataset.range(5).apply(f(2))),
        "contrib.data.group_by_window": lambda f: elements(
            tf.data.Dataset.range(5).apply(f(lambda n: n % 2, lambda _, d: d.batch(2), 2))
        ),
        "python.data.ops.dataset_ops.make_initializable_iterator": lambda f: [
            [each.initializer, each.get_next()] for each in [f(tf.data.Dataset.range(4, 6))]
        ],
        "python.summary.summary.FileWriter": lambda f: [written(f), [each.file_version for each in events("run")]],
        "python.summary.summary_iterator.summary_iterator": lambda f: [
            written(tf.summary.FileWriter),
            [each.file_version for each in f(str(next(Path("run").iterdir())))],
        ],
        """contrib.summary.create_file_writer contrib.summary.all_summary_ops
        contrib.summary.scalar contrib.summary.image
        contrib.summary.histogram contrib.summary.record_summaries_every_n_global_steps
        contrib.summary.always_record_summaries python.ops.summary_ops_v2.flush""": summaries,
        "estimator.WarmStartSettings": lambda f: estimator(warm_start_from=f(saved(), "w")).get_variable_value("w"),
        "contrib.predictor.from_saved_model": predictor,
        "python.feature_column.feature_column_v2.EmbeddingColumn": embedding,
        "python.util.all_util.make_all": lambda f: f(
            "json", [types.ModuleType("docs", "@@loads\n@@absent\nSee @@dumps.")]
        ),
        "test.get_temp_dir": lambda f: os.path.isdir(f()),
    }
