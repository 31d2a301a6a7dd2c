"""What object-based checkpoints and SavedModels promise beyond TensorFlow's behaviour, and bad input."""

import collections
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tfcompat as tf
from tfcompat._src.cli import main
from tfcompat._src.formats.checkpoint import checkpoints
from tfcompat._src.protos import messages
from tfcompat._src.saving.checkpoint import sharding
from tfcompat._src.saving.saved_model import structure_coding
from tfcompat._src.variables.trackable import Trackable


@pytest.fixture(autouse=True)
def quick_format():
    with checkpoints.using_format("tensorflow"):
        yield


class Fussy(Trackable):
    def __init__(self, value, limit):
        self.value, self.limit = tf.constant(value), limit

    def _serialize_to_tensors(self):
        return {"value": self.value}

    def _restore_from_tensors(self, restored_tensors):
        if restored_tensors["value"] > self.limit:
            raise ValueError("too large")
        self.value = restored_tensors["value"]


@pytest.mark.parametrize(
    ("last", "error", "words"),
    [
        (lambda: tf.Variable([0.0, 0.0]), ValueError, "z/.ATTRIBUTES"),
        (lambda: tf.Variable([0]), tf.errors.InvalidArgumentError, "z/.ATTRIBUTES"),
    ],
)
def test_a_failed_restore_changes_nothing(tmp_path, last, error, words):
    saved = tf.train.Checkpoint(a=tf.Variable(1.0), late=tf.Variable(2.0), z=tf.Variable([3.0]))
    state = tf.train.Checkpoint(a=tf.Variable(0.0), z=last())
    with pytest.raises(error, match=words):
        state.read(saved.write(tmp_path / "c"))
    state.late = tf.Variable(0.0)
    assert state.a.numpy() == state.late.numpy() == 0


def test_an_object_that_refuses_its_value_undoes_the_others(tmp_path):
    path = tf.train.Checkpoint(a=tf.Variable(1), b=Fussy(1, 9), c=Fussy(5, 9)).write(tmp_path / "c")
    state = tf.train.Checkpoint(a=tf.Variable(0), b=Fussy(0, 2), c=Fussy(0, 2))
    with pytest.raises(ValueError, match="too large"):
        state.read(path)
    assert [int(state.a), int(state.b.value), int(state.c.value)] == [0, 0, 0]


def test_a_flipped_byte_changes_nothing(tmp_path):
    state = tf.train.Checkpoint(a=tf.Variable(1.0), z=tf.Variable(np.ones(1000)))
    path, data = state.write(tmp_path / "c"), tmp_path / "c.data-00000-of-00001"
    data.write_bytes(bytes(byte ^ (index == 4000) for index, byte in enumerate(data.read_bytes())))
    state.a.assign(5.0)
    with pytest.raises(tf.errors.DataLossError, match=r"c\.data"):
        state.read(path)
    assert state.a.numpy() == 5


def test_a_failed_save_keeps_the_managed_checkpoints(tmp_path):
    state = tf.train.Checkpoint(values=[tf.Variable(1.0), tf.Variable(2.0)])
    manager = tf.train.CheckpointManager(state, tmp_path, max_to_keep=1)
    first = manager.save()
    del state.values[0]
    with pytest.raises(ValueError, match="Unable to save"):
        manager.save()
    assert manager.checkpoints == [first] == [tf.train.latest_checkpoint(tmp_path)]


def test_the_manager_keeps_one_checkpoint_an_hour(tmp_path, monkeypatch):
    now = [10_000.0]
    monkeypatch.setattr("time.time", lambda: now[0])
    for _ in range(7):
        manager = tf.train.CheckpointManager(tf.train.Checkpoint(), tmp_path, 1, keep_checkpoint_every_n_hours=1)
        now[0] += 1500
        manager.save(checkpoint_number=int(now[0]))
    assert sorted(path.stem for path in tmp_path.glob("*.index")) == ["ckpt-14500", "ckpt-19000", "ckpt-20500"]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 4), min_size=1, max_size=3), st.integers(1, 20))
def test_boxes_cover_a_tensor_once(dims, limit):
    covered = np.zeros(dims, int)
    for starts, sizes in sharding._boxes(tuple(dims), limit):
        assert math.prod(sizes) <= limit
        covered[tuple(slice(start, start + size) for start, size in zip(starts, sizes))] += 1
    assert (covered == 1).all()


def test_no_data_file_exceeds_the_largest_shard_size(tmp_path):
    values = np.arange(3000.0).reshape(3, 1000)
    policy = tf.train.experimental.MaxShardSizePolicy(5000)
    with checkpoints.using_format("orbax"):
        path = tf.train.Checkpoint(v=tf.Variable(values)).write(
            tmp_path / "c", tf.train.CheckpointOptions(experimental_sharding_callback=policy)
        )
    sizes = [each.stat().st_size for each in tmp_path.glob("c.data-*")]
    assert len(sizes) >= 5
    assert max(sizes) <= 5000
    np.testing.assert_array_equal(tf.train.load_variable(path, "v/.ATTRIBUTES/VARIABLE_VALUE"), values)


def test_a_policy_may_not_drop_a_tensor(tmp_path):
    class Forgetful(tf.train.experimental.ShardByTaskPolicy):
        def __call__(self, shardable_tensors):
            return super().__call__(shardable_tensors[1:])

    options = tf.train.CheckpointOptions(experimental_sharding_callback=Forgetful())
    with pytest.raises(RuntimeError, match=r"not found in the shards: v/"):
        tf.train.Checkpoint(v=tf.Variable(1.0)).write(tmp_path / "c", options)
    assert not list(tmp_path.iterdir())


Pair = collections.namedtuple("Pair", "first second")
_LEAVES = st.one_of(
    st.none(), st.booleans(), st.integers(-(2**63), 2**63 - 1), st.floats(allow_nan=False), st.text("aé\n", max_size=3),
    st.sampled_from([tf.int8, tf.TensorSpec([None, 2], tf.string, "x"), tf.SparseTensorSpec([3]), tf.TensorSpec(None)]),
)  # fmt: skip


def _containers(inner):
    lists = st.lists(inner, max_size=3)
    return lists | lists.map(tuple) | st.dictionaries(st.text("ab"), inner, max_size=3) | st.builds(Pair, inner, inner)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.recursive(_LEAVES, _containers, max_leaves=6))
def test_structures_come_back(structure):
    decoded = structure_coding.decode_proto(structure_coding.encode_structure(structure))
    tf.nest.assert_same_structure(decoded, structure)
    assert [(type(x), x) for x in tf.nest.flatten(decoded)] == [(type(x), x) for x in tf.nest.flatten(structure)]


def scaler(factor):
    model = tf.Module()
    model.factor = tf.Variable(factor)
    model.scale = tf.function(lambda x: x * model.factor, [tf.TensorSpec([None])])
    return model


def test_a_refused_export_leaves_the_old_model(tmp_path):
    tf.saved_model.save(scaler(2.0), tmp_path)
    model = scaler(3.0)
    model.words = tf.saved_model.Asset(tmp_path / "absent.txt")
    with pytest.raises(tf.errors.NotFoundError, match=r"absent\.txt"):
        tf.saved_model.save(model, tmp_path)
    assert tf.saved_model.load(tmp_path).scale([1.0]).numpy() == [2.0]


def test_a_default_that_was_not_saved_matches_no_trace(tmp_path):
    model = tf.Module()
    model.f = tf.function(lambda x, activation=tf.nn.relu: x if activation is None else activation(x))
    model.f(tf.constant(-1.0), None)
    tf.saved_model.save(model, tmp_path)
    with pytest.raises(ValueError, match="Could not find matching concrete function"):
        tf.saved_model.load(tmp_path).f(tf.constant(-1.0))


@pytest.mark.parametrize(
    "damage",
    [
        lambda objects: objects.nodes[0].children.add(node_id=99, local_name="x"),
        lambda objects: [each.bound_inputs.append(-5) for each in objects.concrete_functions.values()],
        lambda objects: setattr(objects.nodes[1].constant, "operation", "absent"),
    ],
)
def test_a_damaged_object_graph_is_data_loss(tmp_path, damage):
    tf.saved_model.save(scaler(2.0), tmp_path)
    model = messages.SavedModel.FromString((tmp_path / "saved_model.pb").read_bytes())
    damage(model.meta_graphs[0].object_graph_def)
    (tmp_path / "saved_model.pb").write_bytes(model.SerializeToString())
    with pytest.raises(tf.errors.DataLossError, match=tmp_path.name):
        tf.saved_model.load(tmp_path)


def test_inspect_lists_signatures(tmp_path, capsys):
    tf.saved_model.save(scaler(2.0), tmp_path)
    main.main(["inspect", str(tmp_path)])
    printed = capsys.readouterr().out
    assert all(words in printed for words in ("signature serving_default", "output_0", "factor/.ATTRIBUTES"))


def test_each_method_keeps_its_own_traces(tmp_path):
    """A method's function is made at each look-up, so a later one can reuse the address of an earlier one."""
    methods = {
        f"add_{number}": tf.function(lambda self, x, number=number: x + number, [tf.TensorSpec([])])
        for number in range(20)
    }
    tf.saved_model.save(type("Adder", (tf.Module,), methods)(), tmp_path)
    loaded = tf.saved_model.load(tmp_path)
    assert [float(getattr(loaded, name)(0.0)) for name in methods] == list(range(20))


def test_a_view_tells_what_would_not_match(tmp_path):
    view = tf.train.CheckpointView(tf.train.Checkpoint(a=tf.Variable(1), b=tf.Variable(2)).write(tmp_path / "c"))
    state = tf.train.Checkpoint(a=tf.Variable(0), c=tf.Module())
    matched, only_stored, only_live = view.diff(state)
    assert matched[view.children(0)["a"]] is state.a
    assert (only_stored, only_live) == ([view.children(0)["b"]], [state.c])


def test_loaded_variables_go_through_creators(tmp_path):
    tf.saved_model.save(scaler(2.0), tmp_path)
    with tf.variable_creator_scope(lambda create, **settings: create(**settings | {"name": "renamed"})):
        loaded = tf.saved_model.load(tmp_path)
    assert (loaded.factor.name, loaded.scale([3.0]).numpy()) == ("renamed:0", [6.0])


def test_keyword_only_arguments_keep_their_places(tmp_path):
    model = tf.Module()
    model.f = tf.function(lambda *, z, m, **rest: 100 * z + 10 * m + rest["a"])
    arguments = {"z": tf.constant(1), "m": tf.constant(2), "a": tf.constant(3)}
    model.trace = model.f.get_concrete_function(**arguments)
    tf.saved_model.save(model, tmp_path)
    loaded = tf.saved_model.load(tmp_path)
    assert int(loaded.f(**arguments)) == int(loaded.trace(**arguments)) == 123


def test_a_handle_that_no_function_takes_is_not_made(tmp_path):
    """TensorFlow saves the init op of a loaded TensorFlow 1 model as such a resource."""

    unfed = tf.function(lambda: tf.compat.v1.placeholder(tf.resource, []))

    class InitOp(tf.saved_model.experimental.TrackableResource):
        def _create_resource(self):
            return tf.constant(0) if tf.executing_eagerly() else unfed()

    model = scaler(2.0)
    model.init_op = InitOp()
    for folder in (tmp_path / "first", tmp_path / "again"):
        tf.saved_model.save(model, folder)
        model = tf.saved_model.load(folder)
        assert model.scale([1.0]).numpy() == [2.0]
