"""Object stores: fsspec's in memory, and an S3 server that runs on this machine."""

import contextlib
import io
import itertools
import os
import pickle
import signal
import subprocess
import sys
import textwrap
import uuid

import fsspec
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import tfcompat as tf
from tfcompat._src.cli import convert_files, inspect_files
from tfcompat._src.formats.files import remote, remote_streams

gfile = tf.io.gfile
v1 = tf.compat.v1
VALUE = "/.ATTRIBUTES/VARIABLE_VALUE"


def s3_environment(endpoint):
    """All that a client needs, so that it looks for credentials nowhere else."""
    return {
        "FSSPEC_S3_ENDPOINT_URL": endpoint,
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "NO_PROXY": "127.0.0.1,localhost",
        "no_proxy": "127.0.0.1,localhost",
    }


@pytest.fixture(scope="module")
def s3_server():
    from moto.server import ThreadedMotoServer

    with pytest.MonkeyPatch.context() as patch:
        server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
        server.start()
        endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
        for name, value in s3_environment(endpoint).items():
            patch.setenv(name, value)
        patch.setitem(fsspec.config.conf, "s3", {"endpoint_url": endpoint, "key": "dummy", "secret": "dummy"})
        yield endpoint
        server.stop()


@pytest.fixture
def bucket(s3_server):
    fsspec.filesystem("s3").mkdir(name := uuid.uuid4().hex)
    return f"s3://{name}"


@pytest.fixture
def memory():
    gfile.makedirs(root := f"memory://{uuid.uuid4().hex}")
    yield root
    gfile.rmtree(root)


@pytest.fixture(params=["memory", "bucket"])
def root(request):
    return request.getfixturevalue(request.param)


def put(path, text="x"):
    with gfile.GFile(path, "w") as file:
        file.write(text)


def get(path):
    with gfile.GFile(path) as file:
        return file.read()


def start(program, *arguments, environment=()):
    command = [sys.executable, "-m", "tfcompat", "--tf", "2", str(program), *arguments]
    return subprocess.Popen(command, env={**os.environ, **dict(environment)}, stdout=subprocess.PIPE, text=True)


def outcomes(top):
    """What a series of calls gives or raises."""
    calls = [
        lambda: gfile.makedirs(f"{top}/a/empty"),
        lambda: (gfile.isdir(f"{top}/a/empty/"), gfile.listdir(f"{top}/a/empty"), gfile.exists(f"{top}/a/emp")),
        lambda: [put(f"{top}/{name}", "one\r\ntwo") for name in ("a/é b", "a/c[1]", "a/c1", "a//.d", "a/e*")],
        lambda: sorted(gfile.listdir(f"{top}/a")),
        lambda: [gfile.glob(f"{top}/{each}") for each in ("a/c[1]", r"a/c\[1\]", "*/[^c]*", "*", "a/none", "*/c1")],
        lambda: (
            list(gfile.GFile(f"{top}/a/é b")),
            gfile.stat(f"{top}/a/c1").length,
            gfile.GFile(f"{top}/a/c1").size(),
        ),
        lambda: gfile.copy(f"{top}/a/c[1]", f"{top}/a/c1"),
        lambda: gfile.copy(f"{top}/a/c[1]", f"{top}/a/c[1]", overwrite=True),
        lambda: gfile.rename(f"{top}/a/c1", f"{top}/a/c1", overwrite=True),
        lambda: gfile.copy(f"{top}/a/c[1]", f"{top}/copy[1]"),
        lambda: gfile.copy(f"{top}/none", f"{top}/other"),
        lambda: (gfile.remove(f"{top}/a/c[1]"), gfile.remove(f"{top}/a/e*"), sorted(gfile.listdir(f"{top}/a"))),
        lambda: gfile.remove(f"{top}/a/c[1]"),
        lambda: gfile.remove(f"{top}/a"),
        lambda: gfile.makedirs(f"{top}/a/c1"),
        lambda: get(f"{top}/a"),
        lambda: get(f"{top}/none"),
        lambda: gfile.stat(f"{top}/none"),
        lambda: gfile.listdir(f"{top}/none"),
        lambda: gfile.rmtree(f"{top}/none"),
        lambda: gfile.rename(f"{top}/a", f"{top}/a/inside"),
        lambda: gfile.rename(f"{top}/a", f"{top}/b"),
        lambda: sorted((at, sorted(folders), sorted(files)) for at, folders, files in gfile.walk(top)),
        lambda: (gfile.GFile(f"{top}/copy[1]", "a").write("!"), get(f"{top}/copy[1]")),
        lambda: (put(f"{top}/blank", ""), get(f"{top}/blank"), gfile.isdir(f"{top}/blank")),
        lambda: (gfile.rmtree(f"{top}/b"), gfile.exists(f"{top}/b"), sorted(gfile.listdir(top))),
    ]
    for call in calls:
        try:
            yield repr(call()).replace(top, "")
        except tf.errors.OpError as error:
            yield type(error)


def test_gfile_does_what_it_does_on_a_disk(root, tmp_path):
    assert list(outcomes(f"{root}/top")) == list(outcomes(str(tmp_path)))


def test_files_cross_between_a_disk_and_a_store(root, tmp_path):
    data = np.random.default_rng(0).bytes(remote_streams.BLOCK_BYTES + 1000)
    (tmp_path / "a[1]").write_bytes(data)
    gfile.copy(tmp_path / "a[1]", f"{root}/b[1]")
    gfile.copy(f"{root}/b[1]", tmp_path / "c")
    assert (tmp_path / "c").read_bytes() == data
    with pytest.raises(tf.errors.UnimplementedError, match="different file systems"):
        gfile.rename(tmp_path / "c", f"{root}/c")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.binary(max_size=50), st.lists(st.tuples(st.integers(0, 60), st.integers(0, 30)), max_size=5))
def test_any_range_is_read_across_blocks(memory, monkeypatch, data, ranges):
    monkeypatch.setattr(remote_streams, "BLOCK_BYTES", 7)
    put(path := f"{memory}/file", data)
    file, stored = gfile.GFile(path, "rb"), remote_streams.StoredObject(path, 2)
    for offset, size in ranges:
        file.seek(offset)
        assert file.read(size) == stored.read(offset, size) == data[offset : offset + size]


def test_a_reader_never_mixes_two_versions(root, monkeypatch):
    monkeypatch.setattr(remote_streams, "BLOCK_BYTES", io.DEFAULT_BUFFER_SIZE)
    put(f"{root}/file", "a" * 3 * io.DEFAULT_BUFFER_SIZE)
    file = gfile.GFile(f"{root}/file")
    assert file.read(1) == "a"
    put(f"{root}/file", "b" * 4 * io.DEFAULT_BUFFER_SIZE)
    with pytest.raises(tf.errors.AbortedError, match="replaced"):
        file.read()


def test_a_missing_backend_is_named(monkeypatch):
    def missing(scheme):
        raise ImportError(scheme)

    monkeypatch.setattr(fsspec, "get_filesystem_class", missing)
    monkeypatch.setattr(fsspec, "filesystem", lambda *_, **__: pytest.fail("A store was opened."))
    for use in (gfile.exists, tf.io.TFRecordWriter, tf.train.latest_checkpoint):
        with pytest.raises(tf.errors.UnimplementedError, match="gs://bucket/x.*pip install gcsfs"):
            use("gs://bucket/x")


def test_a_local_folder_needs_no_bucket_that_its_state_file_names(tmp_path, monkeypatch):
    monkeypatch.setattr(fsspec, "filesystem", lambda *_, **__: pytest.fail("A store was opened."))
    prefix = tf.train.Checkpoint().write(str(tmp_path / "model"))
    (tmp_path / "checkpoint").write_text('model_checkpoint_path: "memory://elsewhere/model"')
    assert tf.train.latest_checkpoint(tmp_path) == prefix


@pytest.mark.parametrize(
    "fault, raised", [(ConnectionError, tf.errors.UnknownError), (PermissionError, tf.errors.PermissionDeniedError)]
)
def test_a_store_that_fails_does_not_pass_for_empty(memory, fault, raised):
    def fail(*_, **__):
        raise fault("no answer")

    with pytest.MonkeyPatch.context() as patch:
        for method in ("info", "ls"):
            patch.setattr(fsspec.get_filesystem_class("memory"), method, fail)
        for use in (tf.train.latest_checkpoint, gfile.exists, lambda path: gfile.glob(f"{path}/*")):
            with pytest.raises(raised, match=f"{memory}.*no answer"):
                use(memory)


def test_a_bucket_is_never_made(s3_server):
    with pytest.raises(tf.errors.NotFoundError, match="s3://mistyped does not exist"):
        gfile.makedirs("s3://mistyped/run")


@pytest.mark.parametrize("compression", ["", "GZIP"])
def test_records(root, compression):
    written = [b"", b"short", bytes(2 << 20)]
    for shard in range(2):
        with tf.io.TFRecordWriter(f"{root}/data/part-{shard}", compression) as writer:
            for record in written:
                writer.write(record)
    files = tf.data.Dataset.list_files(f"{root}/data/part-*")
    assert list(tf.data.TFRecordDataset(files, compression).as_numpy_iterator()) == written * 2


def test_text_tables_and_caches(root):
    tf.io.write_file(path := f"{root}/words/list.txt", "ab\ncd\n")
    assert tf.io.read_file(path) == b"ab\ncd\n"
    assert list(tf.data.FixedLengthRecordDataset(path, 3).as_numpy_iterator()) == [b"ab\n", b"cd\n"]
    table = tf.lookup.StaticHashTable(tf.lookup.TextFileInitializer(path, tf.string, -2, tf.int64, -1), -1)
    assert table.lookup(tf.constant("cd")) == 1
    for _ in range(2):
        assert list(tf.data.TextLineDataset(path).cache(f"{root}/cache").as_numpy_iterator()) == [b"ab", b"cd"]
        put(path, "changed")
    assert sorted(gfile.listdir(root)) == ["cache.data-00000-of-00001", "cache.index", "words"]


def test_a_summary_is_seen_after_each_flush(root):
    writer = tf.summary.create_file_writer(f"{root}/logs")
    [path] = gfile.glob(f"{root}/logs/*")
    events = v1.train.summary_iterator(path)
    assert [event.file_version for event in events] == ["brain.Event:2"]
    for step in (1, 2):
        with writer.as_default():
            tf.summary.scalar("loss", 0.5, step=step)
        writer.flush()
        assert [event.step for event in events] == [step]
    writer.close()


@pytest.mark.parametrize("in_background", [False, True])
def test_a_manager_keeps_its_checkpoints(root, in_background):
    checkpoint = tf.train.Checkpoint(value=tf.Variable(0), text=tf.Variable("é"))
    manager = tf.train.CheckpointManager(checkpoint, f"{root}/run[1]/", max_to_keep=1)
    for _ in range(2):
        checkpoint.value.assign_add(1)
        manager.save(options=tf.train.CheckpointOptions(enable_async=in_background))
    manager.sync()
    assert sorted(gfile.listdir(f"{root}/run[1]")) == ["checkpoint", "ckpt-2.data-00000-of-00001", "ckpt-2.index"]
    gfile.rename(f"{root}/run[1]", f"{root}/moved")
    checkpoint.value.assign(0)
    checkpoint.restore(latest := tf.train.latest_checkpoint(f"{root}/moved")).assert_consumed()
    assert checkpoint.value.numpy() == 2
    reader = pickle.loads(pickle.dumps(tf.train.load_checkpoint(latest)))
    assert reader.get_tensor(f"text{VALUE}") == "é".encode()


@pytest.mark.parametrize("options", [{}, {"sharded": True}, {"write_version": 1}, {"save_relative_paths": True}])
def test_a_saver(root, tf1, options):
    value = tf1.Variable(0, name="value")
    saver = tf1.train.Saver(max_to_keep=1, **options)
    with tf1.Session() as session:
        for step in (1, 2):
            value.load(step)
            saver.save(session, f"{root}/model", step)
    assert {name.partition(".")[0] for name in gfile.listdir(root)} == {"checkpoint", "model-2"}
    with tf1.Graph().as_default(), tf1.Session() as session:
        tf1.train.import_meta_graph(f"{root}/model-2.meta").restore(session, tf1.train.latest_checkpoint(root))
        assert session.run("value:0") == 2


def test_an_estimator_trains_resumes_and_exports(root, tf1):
    def inputs():
        return {"x": tf1.constant([[1.0]])}, tf1.constant([[2.0]])

    for _ in range(2):
        estimator = tf1.estimator.LinearRegressor([tf1.feature_column.numeric_column("x")], f"{root}/run")
        estimator.train(inputs, steps=2)
    assert estimator.evaluate(inputs, steps=1)["global_step"] == 4
    receiver = tf1.estimator.export.build_raw_serving_input_receiver_fn({"x": tf1.placeholder(tf.float32, [None, 1])})
    folder = estimator.export_saved_model(f"{root}/export", receiver)
    assert gfile.listdir(f"{root}/export") == [os.path.basename(folder.decode())]
    with tf1.Graph().as_default(), tf1.Session() as session:
        assert "predict" in tf1.saved_model.load(session, ["serve"], folder).signature_def


def scaler(factor):
    model = tf.Module()
    model.factor = tf.Variable(factor)
    model.scale = tf.function(lambda: model.factor * factor, input_signature=[])
    return model


def test_a_saved_model_with_an_asset(root, tmp_path):
    put(f"{root}/note.txt", "kept")
    for factor in (2.0, 3.0):
        model = scaler(factor)
        model.note = tf.saved_model.Asset(f"{root}/note.txt")
        tf.saved_model.save(model, f"{root}/model")
    loaded = tf.saved_model.load(f"{root}/model")
    assert loaded.scale() == 9 and tf.io.read_file(loaded.note.asset_path) == b"kept"
    assert sorted(gfile.listdir(f"{root}/model")) == ["assets", "fingerprint.pb", "saved_model.pb", "variables"]
    assert "factor" in "\n".join(inspect_files.describe(f"{root}/model"))
    tree = convert_files.convert(f"{root}/model", f"{tmp_path}/tree", "orbax")
    back = convert_files.convert(tree, f"{root}/back", "tensorflow")
    assert tf.train.load_variable(back, f"factor{VALUE}") == 3


@contextlib.contextmanager
def cut_off(after):
    """The store takes so many changes, and none from then on. Yields a list that is empty if that was enough."""
    refused, count = [], itertools.count()

    def limited(change):
        def call(*arguments):
            if next(count) >= after:
                refused.append(arguments)
                raise tf.errors.UnknownError(None, None, "cut off")
            return change(*arguments)

        return call

    with pytest.MonkeyPatch.context() as patch, contextlib.suppress(tf.errors.UnknownError):
        for name in ("upload", "write", "copy", "remove_file"):
            patch.setattr(remote, name, limited(getattr(remote, name)))
        yield refused


@pytest.mark.parametrize("next_number", [1, 2])
def test_a_save_that_stops_anywhere_leaves_a_whole_checkpoint(memory, next_number):
    seen = set()
    for after in itertools.count():
        checkpoint = tf.train.Checkpoint(value=tf.Variable([1.0, 1.0]))
        manager = tf.train.CheckpointManager(checkpoint, folder := f"{memory}/{after}", max_to_keep=1)
        manager.save(1)
        checkpoint.value.assign([2.0, 2.0])
        with cut_off(after) as refused:
            manager.save(next_number)
        seen.add(tuple(tf.train.load_variable(tf.train.latest_checkpoint(folder), f"value{VALUE}")))
        manager.save(next_number)
        assert len(gfile.glob(f"{folder}/ckpt-{next_number}.*")) == 2
        if not refused:
            break
    assert seen == {(1, 1), (2, 2)}


def test_an_export_that_stops_anywhere_leaves_a_whole_model(memory):
    seen, old, new = set(), scaler(2.0), scaler(3.0)
    for after in itertools.count():
        tf.saved_model.save(old, memory)
        with cut_off(after) as refused:
            tf.saved_model.save(new, memory)
        is_visible = tf.saved_model.contains_saved_model(memory)
        [folder] = [memory] if is_visible else gfile.glob(f"{memory}/.saved_model.pb.tempstate*")
        seen.add((is_visible, float(tf.saved_model.load(folder).scale())))
        if not refused:
            break
    assert seen == {(True, 4), (False, 9), (True, 9)}


TRAINING = """
    import signal, sys
    import tensorflow as tf

    records, folder, stops_at = sys.argv[1:]
    spec = {"x": tf.io.FixedLenFeature([2], tf.float32)}
    dataset = tf.data.TFRecordDataset(tf.io.gfile.glob(records)).repeat().batch(3)
    batches = iter(dataset.map(lambda batch: tf.io.parse_example(batch, spec)["x"]))
    weight, step = tf.Variable(0.0), tf.Variable(0, dtype=tf.int64)
    checkpoint = tf.train.Checkpoint(weight=weight, step=step, batches=batches)
    manager = tf.train.CheckpointManager(checkpoint, folder, max_to_keep=2)
    manager.restore_or_initialize()
    print(int(step), flush=True)
    while step < 12:
        x, y = tf.unstack(next(batches), axis=1)
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean((weight * x - y) ** 2)
        weight.assign_sub(0.1 * tape.gradient(loss, weight))
        if step.assign_add(1) % 3 == 0:
            manager.save()
        if step == int(stops_at):
            print("waiting", flush=True)
            signal.pause()
    print(float(weight))
"""


def test_training_is_killed_and_resumes(bucket, tmp_path):
    (program := tmp_path / "train.py").write_text(textwrap.dedent(TRAINING))
    values = np.linspace(0.1, 1, 10, dtype=np.float32)
    for shard, part in enumerate(np.split(values, 2)):
        with tf.io.TFRecordWriter(f"{bucket}/data/{shard}.tfrecord") as writer:
            for x in part:
                example = tf.train.Example(features={"feature": {"x": {"float_list": {"value": [x, 3 * x]}}}})
                writer.write(example.SerializeToString())
    arguments = f"{bucket}/data/*.tfrecord", f"{bucket}/run"
    with start(program, *arguments, "7") as first:
        said = [first.stdout.readline(), first.stdout.readline()]
        first.kill()
    assert said == ["0\n", "waiting\n"] and first.returncode == -signal.SIGKILL
    resumed_at, weight = start(program, *arguments, "-1").communicate(timeout=300)[0].split()
    expected = 0.0
    for x in np.resize(values, (12, 3)):
        expected -= 0.1 * np.mean(2 * (expected * x - 3 * x) * x)
    assert resumed_at == "6" and float(weight) == pytest.approx(expected, rel=1e-5)


LEFT_OPEN = """
    import atexit, sys
    import tensorflow as tf

    root = sys.argv[1]
    checkpoint = tf.train.Checkpoint(value=tf.Variable(5))
    atexit.register(checkpoint.write, f"{root}/last")
    atexit.register(lambda: (log.write("last"), log.close()))  # runs after tfcompat's own handler
    log = tf.io.gfile.GFile(f"{root}/log", "w")
    log.write("first, ")
    text, records = tf.io.gfile.GFile(f"{root}/text", "w"), tf.io.TFRecordWriter(f"{root}/records", "GZIP")
    text.write("kept")
    records.write("kept")
    writer = tf.summary.create_file_writer(f"{root}/logs")
    writer.set_as_default()
    tf.summary.scalar("loss", 1.0, step=3)
    checkpoint.write(f"{root}/late", tf.train.CheckpointOptions(enable_async=True))
"""


def test_what_is_unfinished_at_exit_is_stored(bucket, s3_server, tmp_path):
    (program := tmp_path / "leave.py").write_text(textwrap.dedent(LEFT_OPEN))
    by_name = s3_environment(s3_server.replace("127.0.0.1", "localhost"))  # a look-up needs a thread pool
    with start(program, bucket, environment={**by_name, "TMPDIR": str(tmp_path)}) as process:
        assert process.wait(300) == 0
    assert (get(f"{bucket}/text"), get(f"{bucket}/log")) == ("kept", "first, last")
    assert list(tf.data.TFRecordDataset(f"{bucket}/records", "GZIP").as_numpy_iterator()) == [b"kept"]
    assert [event.step for event in v1.train.summary_iterator(*gfile.glob(f"{bucket}/logs/*"))] == [0, 3]
    assert [tf.train.load_variable(f"{bucket}/{name}", f"value{VALUE}") for name in ("late", "last")] == [5, 5]
    assert not list(tmp_path.glob("tfcompat-*"))
