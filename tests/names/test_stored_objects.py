"""What a release stored still opens, and what is stored now holds public names only."""

import os
import pickle
import pkgutil
import subprocess
import sys
import typing
import zipfile
from importlib.util import find_spec
from pathlib import Path

import cloudpickle
import joblib
import numpy as np
import pytest

import tfcompat as tf
from tfcompat._src.names import moved_names, namespace, table

HERE = Path(__file__).parent
RELEASED = HERE / "stored_2a08c69"
sys.path.append(str(HERE))  # the files name it as a top module
import stored_objects  # noqa: E402
from stored_objects import OBJECTS, X  # noqa: E402


def run(code, *arguments, data=None):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(HERE), str(Path(tf.__file__).parents[1])])}
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, input=data, env=environment, stdout=subprocess.PIPE, check=True).stdout


def attributes(value):
    copied_by_later_pythons = {"__type_params__", "__annotate__"}  # by `functools.wraps`
    return set(getattr(value, "__dict__", ())) - copied_by_later_pythons


@pytest.mark.parametrize("protocol", [2, 5])
@pytest.mark.parametrize("name", OBJECTS)
def test_a_released_pickle_opens_whole(name, protocol):
    make, use = OBJECTS[name]
    loaded = pickle.loads(pickle.loads((RELEASED / f"objects_{protocol}.pickle").read_bytes())[name])
    fresh = pickle.loads(stored := pickle.dumps(make(), protocol))
    assert b"_src" not in stored
    assert type(loaded) is type(fresh)
    assert all(hasattr(loaded, each) for each in attributes(fresh))
    assert repr(use(loaded)) == repr(use(fresh)) == repr(use(make()))


def test_a_fresh_process_needs_only_pickle_and_keeps_its_dialect_and_names():
    code = """
import pickle, sys
for data in pickle.load(sys.stdin.buffer).values():
    pickle.loads(data)
import tfcompat as tf, tfcompat.data.experimental as experimental
assert tf.executing_eagerly() and experimental is tf.data.experimental and experimental.AUTOTUNE == -1
assert not any(hasattr(tf, name) for name in ("contrib", "layers", "core", "tensorflow"))
assert not hasattr(tf.data, "options") and "keras" not in sys.modules
"""
    run(code, data=(RELEASED / "objects_5.pickle").read_bytes())
    run(code, data=pickle.dumps({name: pickle.dumps(make()) for name, (make, _) in OBJECTS.items()}))


def test_values_have_public_names_before_anyone_asks_for_their_classes():
    code = """
import pickle, sys, tfcompat as tf
x = tf.constant([1])
with tf.Graph().as_default() as graph:
    node = tf.no_op().node_def
sys.stdout.buffer.write(pickle.dumps([x, x.shape, x.dtype, tf.sparse.from_dense(x), tf.Variable(x), node, type(node)]))
"""
    assert b"_src" not in run(code)


def test_other_libraries_files():
    model = joblib.load(RELEASED / "model.joblib")
    np.testing.assert_array_equal(model(X), stored_objects.Model()(X))
    saved = np.load(RELEASED / "tensors.npy", allow_pickle=True).item()
    assert saved["dtype"] is tf.int8 and saved["x"].numpy().tolist() == X.tolist()


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="it holds Python 3.11's bytecode")
def test_closures_that_cloudpickle_stored():
    *functions, columns = pickle.loads((RELEASED / "closures.pickle").read_bytes())
    *fresh, fresh_columns = stored_objects.closures()
    assert repr([each(tf.constant(X)) for each in functions]) == repr([each(tf.constant(X)) for each in fresh])
    assert repr(stored_objects.through_columns(columns)) == repr(stored_objects.through_columns(fresh_columns))


def test_cloudpickle_stores_names_and_not_code():
    stored = cloudpickle.dumps([tf.nn.relu, tf.compat.v1.layers.Dense, lambda x: tf.abs(x)])
    assert b"_src" not in stored and pickle.loads(stored)[2](-1) == 1


def test_saved_models(tmp_path):
    loaded = tf.saved_model.load(str(RELEASED / "saved_model"))
    np.testing.assert_array_equal(loaded(X), stored_objects.Model()(X))
    ragged, sparse = loaded.double(tf.ragged.constant([[1.0], []]), tf.sparse.from_dense(X))
    assert ragged.to_list() == [[2.0], []] and sparse.values.numpy().tolist() == X.ravel().tolist()
    tf.saved_model.save(loaded, str(tmp_path))
    assert b"_src" not in (tmp_path / "saved_model.pb").read_bytes()


def test_keras_files(tmp_path):
    code = """
import pathlib, pickle, sys, numpy as np, tfcompat as tf, stored_objects
released, new = map(pathlib.Path, sys.argv[1:])
keras, X = tf.keras, stored_objects.X
fresh = stored_objects.keras_model(tf.nn.leaky_relu)
keras.saving.get_custom_objects()["leaky_relu"] = tf.nn.leaky_relu  # Keras imports no function that a file names
fresh.save(new / "model.keras"), fresh.save(new / "model.h5"), (new / "model.json").write_text(fresh.to_json())
(new / "keras.pickle").write_bytes(pickle.dumps(stored_objects.keras_objects()))
for folder in (released, new):
    for name in ("model.keras", "model.h5"):
        model = keras.models.load_model(folder / name, compile=name == "model.keras")
        np.testing.assert_allclose(model(X), fresh(X), rtol=1e-5)
    optimizer = keras.models.load_model(folder / "model.keras").optimizer
    assert type(optimizer) is type(fresh.optimizer) and int(optimizer.iterations) == 1
    assert keras.models.model_from_json((folder / "model.json").read_text()).count_params() == 6
    pairs = list(zip(pickle.loads((folder / "keras.pickle").read_bytes()), stored_objects.keras_objects(), strict=True))
    assert all(old is now if isinstance(now, type) else type(old) is type(now) for old, now in pairs)
    np.testing.assert_allclose(*(model(X) for model in pairs[-1]), rtol=1e-5)
"""
    run(code, RELEASED, tmp_path)
    config = zipfile.ZipFile(tmp_path / "model.keras").read("config.json")
    assert not any(b"_src" in data for data in [config, *map(Path.read_bytes, tmp_path.iterdir())])


def test_every_name_of_the_release_resolves():
    for module, moved in moved_names.modules().items():
        assert moved.successor is None or find_spec(moved.successor), module
        for name in moved.names if "keras" not in module else ():
            assert callable(pkgutil.resolve_name(f"{module}:{name}"))


def test_type_hints_of_a_subclass():
    class Model(tf.Module):
        size: "int"

    assert typing.get_type_hints(Model) == {"size": int}


def published():
    table.load()
    targets = {target for names in table.NAMES.values() for target in names.values() if not target.is_switch}
    ours = (each for each in sorted(targets) if each.module.startswith("tfcompat.") and "keras" not in each.module)
    return {".".join(target[:2]): namespace.resolve(target) for target in ours}


def test_every_published_name_pickles_as_a_public_one():
    faults = []
    for place, value in published().items():
        is_named = isinstance(value, (type, type(run)))
        try:
            stored = pickle.dumps(value)
        except (pickle.PicklingError, AttributeError, TypeError, RecursionError):
            faults += [place] if is_named else []
            continue
        if b"tfcompat._src" in stored or (is_named and pickle.loads(stored) is not value):
            faults.append(place)
    assert faults == []
