"""Linear operators in stored files."""

import subprocess
import sys

import tfcompat as tf


def test_a_checkpoint_with_the_first_releases_attribute_names_restores(tmp_path):
    node = tf.train.Checkpoint
    path = node(op=node(operators=[node(diag=tf.Variable([1.0, 2.0]))])).write(str(tmp_path / "old"))
    operator = tf.linalg.LinearOperatorBlockDiag([tf.linalg.LinearOperatorDiag(tf.Variable([0.0, 0.0]))])
    node(op=operator).read(path).assert_consumed()
    assert operator.diag_part().numpy().tolist() == [1, 2]


def test_a_saved_function_gives_an_operator_in_a_process_that_never_named_one(tmp_path):
    module = tf.Module()
    module.make = tf.function(lambda x: tf.linalg.LinearOperatorToeplitz(x, x), input_signature=[tf.TensorSpec([2])])
    tf.saved_model.save(module, str(tmp_path))
    code = "import sys, tfcompat as tf; print(float(tf.saved_model.load(sys.argv[1]).make([3.0, 1.0]).trace()))"
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True).strip() == "6.0"
