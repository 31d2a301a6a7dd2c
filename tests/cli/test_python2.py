"""Python 2 programs under the launcher. `printed_by_2_7` is what Python 2.7.18 prints for `python2_program`."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tfcompat._src.cli.program import Program
from tfcompat._src.cli.python2 import runtime

PROGRAM = Path(__file__).with_name("python2_program")


def launch(folder, files, *arguments):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, "-m", "tfcompat", *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, encoding="utf-8")


def test_it_prints_what_python_2_prints_and_leaves_no_bytecode(tmp_path):
    files = {str(file.relative_to(PROGRAM).with_suffix("")): file.read_bytes() for file in PROGRAM.rglob("*.txt")}
    done = launch(tmp_path, files, "main.py")
    assert done.stdout == (PROGRAM / "printed_by_2_7").read_text("utf-8"), done.stderr
    assert "from Python 2, translated in memory (main.py)" in done.stderr
    assert all((tmp_path / name).read_bytes() == text for name, text in files.items())
    assert list(tmp_path.rglob("*.pyc")) == []


def test_dictionaries_and_sets_have_the_order_of_python_2(tmp_path):
    done = launch(tmp_path, {"orders.py": (PROGRAM / "orders.py.txt").read_bytes()}, "orders.py")
    assert done.stdout == (PROGRAM / "orders_by_2_7").read_text(), done.stderr


def test_bytecode_of_a_python_3_run_is_not_used(tmp_path):
    files = {"run.py": "import half\nprint(half.VALUE)", "half.py": "VALUE = 1 / 2"}
    assert launch(tmp_path, files, "run.py").stdout == "0.5\n"
    assert launch(tmp_path, {}, "--python", "2", "run.py").stdout == "0\n"
    assert launch(tmp_path, {}, "run.py").stdout == "0.5\n"


def test_a_traceback_shows_the_users_line(tmp_path):
    old = "def f((a, b)):\r\n    print a\r\n    raise KeyError, a / b\r\n"
    done = launch(tmp_path, {"run.py": "import old\nold.f((7, 2))", "old.py": old}, "-m", "run")
    assert 'old.py", line 3, in f\n    raise KeyError, a / b\n' in done.stderr and done.stderr.endswith("KeyError: 3\n")


def test_tensors_and_autograph_divide_as_in_python_2(tmp_path):
    script = """import tensorflow as tf
tf.enable_eager_execution()
@tf.function
def f(x):
    for i in range(tf.constant(2)):
        if x > 0:
            x /= 2
    return x + 1 / 2
print f(tf.constant(11)).numpy(), tf.ones([5]).shape[0] / 2, len(tf.train.BytesList(value=["a"]).value)
"""
    done = launch(tmp_path, {"run.py": script}, "run.py")
    assert done.stdout == "2 2 1\n" and "TensorFlow 1.15" in done.stderr, done.stderr


def test_python_3_with_a_slip_gets_its_syntax_error(tmp_path):
    done = launch(tmp_path, {"run.py": "x = f'{1}'\nprint x"}, "run.py")
    assert done.returncode == 1 and "line 2" in done.stderr and "Missing parentheses" in done.stderr


def test_a_python_2_name_gets_advice(tmp_path):
    assert "use --python 2" in launch(tmp_path, {"run.py": "xrange(2)"}, "run.py").stderr


def test_bytes_used_as_text_get_advice(tmp_path):
    script = """import tensorflow as tf
print(tf.Session().run(tf.py_func(lambda path: path.replace("wav", "npy"), ["a.wav"], tf.string)))"""
    assert "use --python 2" in launch(tmp_path, {"run.py": script}, "run.py").stderr
    assert launch(tmp_path, {"run.py": script}, "--python", "2", "run.py").stdout == "a.npy\n"


def test_a_python_2_file_behind_a_test_does_not_make_the_program_one(tmp_path):
    (tmp_path / "run.py").write_text("import six\nif six.PY2:\n    import old")
    (tmp_path / "old.py").write_text("print 1")
    assert Program([tmp_path / "run.py"], [tmp_path]).python_2_file is None


@given(st.integers(-99, 99), st.integers(1, 9), st.sampled_from([int, np.int32, np.atleast_1d]))
def test_division_floors_only_integers(left, right, kind):
    assert runtime.divide(kind(left), right) == runtime.divide_in_place(kind(left), kind(right)) == left // right
    assert runtime.divide(kind(left), float(right)) == left / right
