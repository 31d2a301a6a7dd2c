"""The error for compiled ops."""

import pytest

import tfcompat as tf


def test_it_names_the_programs_line_and_the_librarys():
    library = {"tf": tf, "__package__": "addons"}
    exec(compile("def ops():\n    return tf.load_op_library('ops.so')", "loader.py", "exec"), library)
    with pytest.raises(tf.errors.NotFoundError, match=r'"train.py", line 2, by way of File "loader.py", line 2. Use'):
        exec(compile("\nops()", "train.py", "exec"), {"ops": library["ops"]})
