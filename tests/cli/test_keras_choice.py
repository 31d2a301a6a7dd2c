"""Which Keras, and which dialect, a program shows that it was written for."""

import zipfile

import pytest

from tfcompat._src.cli import dialect, keras_choice, pins
from tfcompat._src.cli.program import Program

HEAD = "import tensorflow as tf\nfrom tensorflow import keras\nfrom tensorflow.keras import layers\n"
LAYER = "class L(layers.Layer):\n  def build(self, shape):\n    "


@pytest.fixture
def program(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".git").mkdir()

    def make(source, arguments=(), files=None):
        for name, text in {"src/run.py": source, **(files or {})}.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return Program([tmp_path / "src/run.py"], [tmp_path / "src"], arguments)

    return make


def keras_of(program):
    choice = keras_choice.of_program(program)
    return choice and choice.keras


@pytest.mark.parametrize(
    "source",
    [
        "keras.optimizers.Adam(lr=0.1)",
        "tf.optimizers.SGD(0.1, decay=0.5)",
        "keras.optimizers.Adam(epsilon=None)",
        "keras.optimizers.legacy.Adam",
        "o = tf.optimizers.SGD()\no.minimize(f, [])",
        "model.optimizer.lr",
        "rate = tf.Variable(0.1)\nkeras.optimizers.SGD(rate)",
        "model.fit_generator(rows)",
        "m = keras.Sequential()\nm.fit(rows, workers=2)",
        "m = build()\nm.compile('sgd')\nm.save('folder')",
        "m = keras.Model()\nm.save_weights('weights.h5')",
        "keras.models.load_model('exported/')",
        "layers.LSTM(3, batch_input_shape=(1, 2, 3))",
        "layers.BatchNormalization(fused=True)",
        "layers.experimental.preprocessing.Rescaling",
        "keras.backend.get_session()",
        "import keras.backend as K\nK.mean",
        "from keras.layers.core import Dense",
        "from keras.utils import np_utils",
        "from tensorflow.python.keras import backend",
        "tf.compat.v1.disable_eager_execution()",
        "x = keras.Input([2])\nx = layers.Dense(2)(x)\ntf.concat([x, x], 1)",
        LAYER + "self.w = tf.Variable(1.0)",
        LAYER + "self.w = self.add_weight('w', [2])",
        LAYER + "self.w = self.add_weight(name='attention/w', shape=[2])",
        "layers.Dense(2, name='block/dense')",
        "layers.Dense(2, name=f'{prefix}/dense')",
        "keras.Input([2], name='%s/in' % prefix)",
        "keras.Sequential(name='{}/body'.format(prefix))",
        "scope = prefix + '/'\nlayers.ReLU(name=scope + 'relu')",
        "def named(last):\n  return '/'.join(['block', last])\nlayers.Dense(2, name=named('dense'))",
        "d.compile('sgd')\nd.trainable = False\ngan.compile('sgd')",
        "for layer in reversed(model.layers):\n  layer.output_shape",
        "[each.input_shape for index, each in enumerate(model.layers[1:])]",
        "model.layers[-1].output_shape",
        "last = model.get_layer('last')\nlast.inbound_nodes",
        "import tensorflow_hub",
        "from transformers import TFBertModel",
        "import os\nos.environ['TF_USE_LEGACY_KERAS'] = '1'",
    ],
)
def test_signs_of_keras_2(program, source):
    assert keras_of(program(HEAD + source)) == 2


@pytest.mark.parametrize(
    "source",
    [
        "m = keras.Sequential([layers.Dense(2)])\nm.compile(keras.optimizers.Adam(0.1))\nm.save('m.keras')",
        "keras.backend.mean, keras.preprocessing.image.ImageDataGenerator",
        "import torch\ntorch.optim.Adam([], lr=0.1)",
        "import numpy as np, re\nre.compile('a')\nnp.save('rows', [])\nforest.predict_proba([])\nargs.lr",
        "m.compile('sgd')\nm.trainable = False\nm.compile('sgd')",
        "def f():\n  x = keras.Input([2])\ndef g(x):\n  tf.exp(x)",
        "try:\n  from keras.engine import Layer\nexcept ImportError:\n  pass",
        "from transformers import AutoTokenizer",
        "import keras, tf_keras",
        "keras.metrics.Mean(name='train/loss'), tf.constant(1, name='a/b')",
        "name = 'a/b'\nname = name.replace('/', '_')\nlayers.Dense(2, name=name)",
        "def f():\n  name = 'a/b'\ndef g(name):\n  layers.Dense(2, name=name)",
        "keras.Sequential().output_shape, config.input_shape",
        "[hasattr(layer, 'output_shape') and layer.output_shape for layer in model.layers]",
    ],
)
def test_what_fits_both(program, source):
    assert keras_of(program(HEAD + source)) is None


def test_a_sign_in_a_local_module_is_named_with_its_place(program):
    found = program("import model", files={"src/model.py": HEAD + "layers.CuDNNLSTM(2)"})
    assert keras_choice.of_program(found) == (2, "tf.keras.layers.CuDNNLSTM at model.py:4")


def test_spellings_outweigh_pins_and_libraries(program):
    found = program(HEAD + "import tensorflow_hub\nkeras.ops.exp", files={"requirements.txt": "tensorflow==2.4"})
    assert keras_of(found) == 3


@pytest.mark.parametrize(
    "name, text, tf, keras",
    [
        ("requirements.txt", "numpy\r\ntensorflow-gpu==2.4.1  # old\r\n", 2, 2),
        ("requirements.txt", "Keras==2.2.4".encode("utf-16"), 1, 2),
        ("requirements.txt", "keras==2.2.4\ntensorflow==2.1", 2, 2),
        ("requirements-gpu.txt", "tensorflow >= 1.4, < 2", 1, 2),
        ("requirements.txt", "tensorflow>=1.4", 2, None),
        ("requirements.txt", "tensorflow~=2.3", 2, None),
        ("requirements.txt", "tensorflow[and-cuda]>=2.16", 2, 3),
        ("requirements.txt", "# tensorflow==1.4\ntf-keras==2.16\ntensorflow-hub==0.4", 2, None),
        ("environment.yml", "dependencies:\n  - tensorflow=1.15.0=gpu_py37", 1, 2),
        ("setup.py", "setup(install_requires=['six', 'tensorflow<2.16'])", 2, 2),
        ("README.md", "pip install tensorflow==2.6.0\nOnce: tensorflow==1.13", 2, 2),
        ("README.md", "pip install tensorflow==2.6.0\nor tensorflow==2.17", 2, None),
        ("Dockerfile", "RUN pip install 'tensorflow<2.11'", 2, 2),
    ],
)
def test_pins(program, name, text, tf, keras):
    found = program(HEAD, files={name: text})
    assert (dialect.choose(found).tf, keras_of(found)) == (tf, keras)


@pytest.mark.parametrize(
    "requirement, keras",
    [
        ("tf-keras", 2),
        ("tensorflow (<2.16.0)", 2),
        ("keras<3,>=2.4", 2),
        ("tensorflow>=2.2", None),
        ("tf-keras-vis", None),
        ("tf-keras; extra == 'old'", None),
    ],
)
def test_what_an_installed_library_requires(program, tmp_path, monkeypatch, requirement, keras):
    metadata = f"Name: some-library\nVersion: 1\nRequires-Dist: {requirement}\n"
    found = program(HEAD + "import some_library", files={"some_library-1.dist-info/METADATA": metadata})
    monkeypatch.syspath_prepend(tmp_path)
    pins.requires_keras_2.cache_clear()
    assert keras_of(found) == keras


@pytest.mark.parametrize("use", ["tf.GradientTape()", "tf.compat.v2.function", "tf.compat.v1.enable_v2_behavior()"])
def test_a_stale_pin_does_not_take_eager_execution_away(program, use):
    assert dialect.choose(program(HEAD + use, files={"requirements.txt": "tensorflow==1.14"})).tf == 2


@pytest.mark.parametrize(
    "pin, excludes",
    [
        ("keras==2.3.1", True),
        ("Keras<2.1", True),
        ("keras>=2.1.2", False),
        ("keras>=3", False),
        ("tensorflow==1.4", False),
    ],
)
def test_pins_that_rule_out_the_moving_statistics_of_keras_2_2(tmp_path, pin, excludes):
    (tmp_path / "requirements.txt").write_text(pin)
    assert pins.nearest(tmp_path)[0].rules_out_keras(">=2.1.3,<2.3") == excludes


def test_an_input_with_both_shapes_is_standalone_kerass(program):
    assert dialect.choose(program("from keras.layers import Input\nInput(shape=[2], batch_shape=[1, 2])")).tf == 1


def test_tensorflows_pin_outweighs_a_stale_one_of_keras(tmp_path):
    (tmp_path / "requirements.txt").write_text("keras==2.2.4\ntensorflow==2.5.0")
    assert [pins.are_before(pins.nearest(tmp_path), release) for release in ("2.4", "2.7")] == [False, True]


def test_a_folders_own_requirements_hide_its_parents(tmp_path):
    (tmp_path / "tf2").mkdir()
    (tmp_path / "requirements.txt").write_text("tensorflow==1.15")
    assert pins.nearest(tmp_path / "tf2")[0].needs_tf_1
    (tmp_path / "tf2/requirements.txt").write_text("tensorflow\n")
    assert [(pin.needs_tf_1, pin.keras) for pin in pins.nearest(tmp_path / "tf2")] == [(False, None)]


def test_a_model_that_the_program_is_given(program, tmp_path):
    files = {"exported/keras_metadata.pb": "", "damaged.keras": "PK"}
    assert keras_of(program(HEAD, ["damaged.keras", "--model=exported"], files)) == 2
    with zipfile.ZipFile(tmp_path / "new.keras", "w") as archive:
        archive.writestr("metadata.json", '{"keras_version": "3.12.0"}')
    assert keras_of(program(HEAD + "import tensorflow_hub\nPATH = 'new.keras'")) == 3
