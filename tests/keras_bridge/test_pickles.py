"""What is pickled once Keras is loaded opens in a process that has not loaded it."""

import subprocess
import sys

DUMP = """
import pickle, sys, tfcompat as tf
tf.keras.Model
from tfcompat.pickled.keras import Adam as adam
plain = [tf.constant(3), tf.sparse.from_dense([1, 0]), tf.ragged.constant([[1], []]), tf.Variable(2), tf.Tensor]
sys.stdout.buffer.write(pickle.dumps(plain + [tf.data.Dataset]) + pickle.dumps(adam))
"""
LOAD = """
import pickle, sys
dense, sparse, ragged, variable, *classes = pickle.load(sys.stdin.buffer)
import tfcompat as tf
assert (int(dense), int(sparse.values[0]), ragged.to_list(), int(variable)) == (3, 1, [[1], []], 2)
assert classes == [tf.Tensor, tf.data.Dataset] and "keras" not in sys.modules
assert issubclass(pickle.load(sys.stdin.buffer), tf.keras.optimizers.Adam)
"""


def test_pickles_name_modules_that_exist():
    data = subprocess.run([sys.executable, "-c", DUMP], stdout=subprocess.PIPE, check=True).stdout
    subprocess.run([sys.executable, "-c", LOAD], input=data, check=True)
