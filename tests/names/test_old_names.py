"""Names that TensorFlow 1 programs use give what they gave in TensorFlow 1.15."""

import json
import subprocess
import sys

import pytest

from tests.names import old_names
from tfcompat._src.names import importer

RECORDED = json.loads(old_names.RECORDED.read_text())
TF = importer.tensorflow_root(1)  # unlike `tfcompat.v1`, it has the `python` and `core` modules
CASES = old_names.cases(TF)


def approximately(value):
    if isinstance(value, dict):
        return {key: approximately(each) for key, each in value.items()}
    if isinstance(value, list):
        return [approximately(each) for each in value]
    return pytest.approx(value, rel=2e-5, abs=2e-6) if isinstance(value, float) else value


def test_every_case_is_recorded():
    assert CASES.keys() == RECORDED.keys()


@pytest.mark.parametrize("name", RECORDED)
def test_name_gives_what_was_recorded(tf1, name):
    assert old_names.observe(TF, name, CASES[name]) == approximately(RECORDED[name])


@pytest.mark.parametrize(
    "name",
    [
        "contrib.cluster_resolver.TPUClusterResolver",
        "distribute.cluster_resolver.TPUClusterResolver",
        "distribute.experimental.TPUStrategy",
        "tpu.experimental.initialize_tpu_system",
    ],
)
def test_tpu_names_say_that_there_is_no_tpu(tf1, name):
    with pytest.raises(ValueError, match="No TPU was found"):
        old_names.observe(TF, name, lambda f: f())


@pytest.mark.parametrize(
    "module", ["import tensorflow as tf; test = tf.test", "from tensorflow.python.platform import test"]
)
def test_main_runs_the_tests_of_a_program(tmp_path, module):
    program = tmp_path / "program.py"
    program.write_text(
        f"import tfcompat; tfcompat.install(tf=1); {module}\n"
        "class Cases(test.TestCase):\n"
        "    def test_right(self): self.assertAllClose([1.0], [1.0])\n"
        "    def test_wrong(self): self.assertAllClose([1.0], [2.0])\n"
        "test.main()\n"
    )
    result = subprocess.run([sys.executable, program], capture_output=True, text=True)
    assert result.returncode == 1
    assert "FAIL: test_wrong" in result.stderr and "OK ] Cases.test_right" in result.stderr
