"""`tfcompat check`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tfcompat as tf
from tfcompat._src.cli import main, program


@pytest.fixture
def check(tmp_path, capsys, monkeypatch):
    """Writes files, checks `path`, and gives the exit code and the JSON report."""
    monkeypatch.chdir(tmp_path)

    def run(files, path="."):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        code = main.main(["check", "--json", path])
        return code, json.loads(capsys.readouterr().out)

    return run


def places(findings):
    return [(each["file"], each["line"], each["name"]) for each in findings]


@pytest.mark.parametrize(
    "source, name",
    [
        ("import tensorflow as t\nt.nn.planted(1)", "tf.nn.planted"),
        ("from tensorflow import nn as n\nn.planted.deeper", "tf.nn.planted"),
        ("import tensorflow\nfrom tensorflow.nn import relu, planted", "tf.nn.planted"),
        ("import tensorflow as tf; a = tf.compat; b = a.v1\ndef f(): b.planted", "tf.compat.v1.planted"),
        ("import tensorflow as tf\nclass A(tf.TensorShape.planted): pass", "tf.TensorShape.planted"),
        ("import common\ncommon.layers.planted", "tf.nn.planted"),
        ("from common import *\ntf.planted", "tf.planted"),
    ],
)
def test_a_missing_name_is_found_behind_aliases(check, source, name):
    code, report = check({"common.py": "import tensorflow as tf\nlayers = tf.nn", "run.py": source}, "run.py")
    assert (code, places(report["missing"])) == (1, [("run.py", 2, name)])


def test_no_false_alarms(check):
    source = """
import tensorflow as tf
FLAGS = tf.app.flags.FLAGS
print(FLAGS.my_flag, tf.float32.name, tf.GraphKeys.GLOBAL_VARIABLES, tf.Session, tf.__version__.split("."))
tf.mine = 1
tf.mine
def shadowed(tf): return tf.anything
nn = tf.nn
nn = object()
nn.anything
try:
    pack = tf.pack
except AttributeError:
    pack = tf.stack
"""
    code, report = check({"old.py": source, "new.py": "import tensorflow as tf\ntf.random.set_seed(1)"})
    assert (code, report["missing"], report["dialects"]) == (0, [], {"old.py": 1, "new.py": 2})
    assert places(report["guarded"]) == [("old.py", 12, "tf.pack")]


def test_it_goes_on_past_files_that_it_cannot_read(check):
    files = {
        "two.py": "import tensorflow as tf\nprint tf.planted",
        "broken.py": "def (",
        "bytes.py": b"x = 1\nx = 2\n\xff\0",
        "deep.py": "x" + ".y" * 100_000 + "()" * 100_000,
        "bad.ipynb": "[]",
        "latin.py": "# coding: latin-1\r\nimport tensorflow as tf\r\ntf.planted('é')".encode("latin-1"),
        "mark é.py": "import tensorflow as tf\ntf.planted".encode("utf-8-sig"),
    }
    code, report = check(files)
    reasons = {each["file"]: each["reason"] for each in report["unreadable"]}
    assert sorted(reasons) == ["bad.ipynb", "broken.py", "bytes.py", "deep.py"]
    assert "line 1" in reasons["broken.py"] and "4 files could not be read" in report["verdict"]
    assert [place[:2] for place in places(report["missing"])] == [("latin.py", 3), ("mark é.py", 2), ("two.py", 2)]
    assert code == 1


def test_nothing_readable_is_no_success(check):
    code, report = check({"broken.py": "def ("})
    assert (code, report["ok"]) == (2, False)


def test_notebook_cells_share_aliases(check):
    sources = [["%matplotlib inline\n", "import tensorflow as t"], "%%bash\nls -l /", "files = !ls\nt.planted"]
    code, report = check({"a.ipynb": json.dumps({"cells": [{"cell_type": "code", "source": s} for s in sources]})})
    assert [(each["cell"], each["line"]) for each in report["missing"]] == [(3, 2)]
    assert (code, report["unreadable"]) == (1, [])


def test_missing_ops_in_graphs_and_their_functions(check):
    graph = tf.compat.v1.GraphDef(node=[{"name": "x", "op": "Placeholder"}, {"name": "y", "op": "Planted"}])
    graph.library.function.add(signature={"name": "f"}, node_def=[{"name": "z", "op": "Inner"}])
    code, report = check({"graph.pb": graph.SerializeToString(), "labels.pbtxt": "item { id: 1 }"})
    assert (code, sorted(each["name"] for each in report["missing"])) == (1, ["Inner", "Planted"])
    assert report["unreadable"] == []


def test_the_text_report(tmp_path, capsys):
    (tmp_path / "a.py").write_text("import tensorflow as tf\ntf.Session\ntf.mlir.experimental")
    assert main.main(["check", str(tmp_path / "a.py")]) == 1
    assert capsys.readouterr().out.splitlines() == [
        "Dialect: TensorFlow 1.15 (1 file)",
        f"{tmp_path}/a.py:3: missing tf.mlir. TensorFlow has this name, but tfcompat does not implement it.",
        "tfcompat lacks 1 name, used in 1 place.",
    ]
    assert main.main(["check", str(tmp_path / "absent")]) == 2


@given(
    st.lists(st.sampled_from(["import a.b as c", "from . import *", "c", ".d", " = ", "\n", "lambda c:", "\0", "()"]))
)
def test_parsing_gives_names_or_nothing(pieces):
    if source := program.parse(Path("a.py"), "".join(pieces)):
        assert all(use.name.startswith(("a.b", ".")) for use in source.scan.uses)


@pytest.mark.parametrize(
    "probe",
    ['hasattr(tf.nn, "fancy")', 'getattr(tf.nn, "fancy", None)', '"fancy" in dir(tf.nn)', '"fancy" in tf.nn.__dict__'],
)
def test_a_name_that_the_file_probes_for_elsewhere_is_only_noted(check, probe):
    source = f"""import tensorflow as tf
def fast(x):
    return tf.nn.fancy(x) + tf.nn.fancy_too(x)
choice = {probe} and fast
"""
    _, report = check({"model.py": source})
    assert places(report["guarded"]) == [("model.py", 3, "tf.nn.fancy")]
    assert places(report["missing"]) == [("model.py", 3, "tf.nn.fancy_too")]


@pytest.mark.parametrize("start", [["-m", "tfcompat"], ["-Bmtfcompat"]])
def test_a_projects_files_are_not_imported_in_place_of_libraries(tmp_path, start):
    (tmp_path / "src").mkdir()
    for name in ("tokenize", "numpy", "argparse", "src/json", "src/keras"):
        (tmp_path / f"{name}.py").write_text("open('it_ran', 'w').close()\n")
    (tmp_path / "model.py").write_text("import tensorflow as tf\ntf.nn.relu\n")
    path = os.pathsep.join([str(tmp_path / "src"), os.path.dirname(os.path.dirname(tf.__file__))])
    command = [sys.executable, *start, "check", "."]
    done = subprocess.run(command, cwd=tmp_path, env={**os.environ, "PYTHONPATH": path}, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert not (tmp_path / "it_ran").exists()


def test_what_a_script_reaches_is_told_from_the_rest(check):
    helpers = """import tensorflow as tf
def called(): return indirect()
def indirect(): tf.one
def never(name="never"):
    import other
    tf.two
@register
def registered(): tf.lite
class Made(tf.Module):
    def override(self): tf.mlir
class NeverMade(tf.Module):
    base = tf.five
    def override(self): tf.six
if __name__ == "__main__":
    never(tf.seven)
"""
    script = "from helpers import called, never, Made\ncalled(Made())"
    files = {"run.py": script, "helpers.py": helpers, "other.py": "import tensorflow as tf\ntf.eight"}
    code, report = check(files, "run.py")
    assert (code, [each["name"] for each in report["missing"]]) == (1, ["tf.one", "tf.lite", "tf.mlir", "tf.five"])
    assert [each["name"] for each in report["unreached"]] == ["tf.two", "tf.six", "tf.seven", "tf.eight"]
    code, report = check({"run.py": "import helpers", "helpers.py": "import tensorflow as tf\ndef f(): tf.a"}, "run.py")
    assert (code, len(report["unreached"])) == (0, 1)


def test_a_module_for_another_keras_backend_is_not_reached(check):
    script = "if K.backend() == 'theano':\n    import other\nelse:\n    import ours"
    files = {"run.py": script, "other.py": "import tensorflow as tf\ntf.a", "ours.py": "import tensorflow as tf\ntf.b"}
    assert [each["name"] for each in check(files, "run.py")[1]["missing"]] == ["tf.b"]


def test_a_name_that_tensorflow_lacks_too_is_noted_where_a_run_may_skip_it(check):
    source = """import tensorflow as tf
class Model(tf.Module):
    def fit(self, verbose):
        if verbose:
            tf.histogram_summary(tf.mlir)
        tf.scalar_summary()
    def forgotten(self): tf.nn.l2_norm(tf.lite)
Model().fit(False)
tf.load_op_library("own_op.so")
"""
    _, report = check({"run.py": source}, "run.py")
    assert [each["name"] for each in report["avoidable"]] == ["tf.histogram_summary", "tf.nn.l2_norm"]
    missing = [each["name"] for each in report["missing"]]
    assert missing == ["tf.mlir", "tf.scalar_summary", "tf.lite", "tf.load_op_library"]


def test_an_old_name_after_an_early_return_is_noted(check):
    source = """import tensorflow as tf
def drop(rate):
    if not rate:
        return tf.optimizers, tf.random.set_seed
    tf.random_uniform([])
drop(0)
"""
    _, report = check({"run.py": source}, "run.py")
    assert ([each["name"] for each in report["avoidable"]], report["missing"]) == (["tf.random_uniform"], [])


def test_a_name_that_only_refuses_is_missing_where_it_is_called(check):
    source = """import tensorflow as tf
isinstance(None, tf.distribute.ParameterServerStrategy)
tf.distribute.ParameterServerStrategy(None)
"""
    _, report = check({"run.py": source}, "run.py")
    assert places(report["missing"]) == [("run.py", 3, "tf.distribute.ParameterServerStrategy")]


def test_names_are_looked_up_in_the_keras_that_the_program_gets(check):
    source = "import keras\nfrom keras.engine.topology import Layer\nkeras.layers.Dense, keras.layers.Planted"
    _, report = check({"run.py": source}, "run.py")
    assert places(report["missing"]) == [("run.py", 3, "keras.layers.Planted")]


def test_installed_libraries_are_imported_and_the_program_is_not(check, tmp_path_factory, monkeypatch):
    installed = tmp_path_factory.mktemp("environment") / "site-packages"
    (installed / "sound-1.dist-info").mkdir(parents=True)
    (installed / "private.py").write_text("from tensorflow.python.ops import planted_ops")
    (installed / "dies.py").write_text("import os\nos._exit(1)")
    (installed / "sound.py").write_text("import tensorflow\nvalue = 1")
    (installed / "needy.py").write_text("import needed")
    monkeypatch.syspath_prepend(installed)
    source = "import private, dies, needy, sound, absent, mine, numpy\nsound.value, sound.planted, numpy.float"
    _, report = check({"run.py": source, "mine.py": "raise SystemExit"}, "run.py")
    reasons = {each["name"]: each["reason"] for each in report["missing"]}
    assert sorted(reasons) == ["dies", "private", "sound.planted"] and report["not_installed"] == ["absent", "needed"]
    assert "private.py:1" in reasons["private"] and "planted_ops" in reasons["private"]


def test_what_a_library_lacks_is_noted_in_a_module_that_only_a_branch_imports(check):
    script = """import always
def backbone(name):
    if name == "a":
        from models.a import Model
    else:
        import always
backbone("b")
"""
    files = {
        "run.py": script,
        "always.py": "import numpy\nnumpy.one",
        "models/a.py": "import numpy, tensorflow as tf\nfrom ..models import parts\nnumpy.two, tf.mlir",
        "models/parts.py": "import tensorflow as tf\ntf.three",
    }
    _, report = check(files, "run.py")
    assert [each["name"] for each in report["missing"]] == ["numpy.one", "tf.mlir"]
    assert places(report["avoidable"]) == [("models/a.py", 3, "numpy.two"), ("models/parts.py", 2, "tf.three")]


def test_a_keyword_that_a_function_or_class_refuses_is_missing(check):
    source = """import tensorflow as tf
from packaging.version import InvalidVersion, Version, parse
tf.nn.dropout(tf.nn.relu(x, name="a"), keep_prob=0.5), tf.random.set_seed(seed=0)
Version(version="1"), Version(text="1"), InvalidVersion(anything=1)
try:
    tf.reduce_sum(x, keep_dims=True)
except TypeError:
    tf.reduce_sum(x, keepdims=True, **others)
if old:
    tf.concat(concat_dim=0)
def parse(own): pass
class Version: pass
parse(own=1), Version(own=1)
"""
    code, report = check({"run.py": source}, "run.py")
    expected = [("run.py", 3, "tf.nn.dropout(keep_prob=)"), ("run.py", 4, "packaging.version.Version(text=)")]
    assert (code, places(report["missing"])) == (1, expected)
    assert places(report["avoidable"]) == [("run.py", 10, "tf.concat(concat_dim=)")]


def test_a_keyword_that_numpy_lacks(check):
    source = "import numpy as np\nnp.mean(x, dim=0), np.mean(x, axis=0), np.reshape(x, newshape=[1])"
    assert places(check({"run.py": source}, "run.py")[1]["missing"]) == [("run.py", 2, "numpy.mean(dim=)")]


def test_a_name_that_only_refuses_is_missing_where_it_is_called_under_its_own_name(check):
    source = "from tensorflow.distribute import ParameterServerStrategy as Strategy, Absent\nStrategy(), Absent()"
    expected = [("run.py", 1, "tf.distribute.Absent"), ("run.py", 2, "tf.distribute.ParameterServerStrategy")]
    assert places(check({"run.py": source}, "run.py")[1]["missing"]) == expected


def test_a_module_for_another_version_does_not_choose_the_dialect(check):
    script = "import tensorflow as tf\nif tf.__version__ < '2':\n    import old"
    _, report = check({"run.py": script, "old.py": "import tensorflow as tf\ntf.Session()"}, "run.py")
    assert (report["dialect"], report["missing"]) == (2, [])


def test_what_only_another_value_of_an_option_needs_is_noted(check):
    source = """import tensorflow as tf
flags.DEFINE_string("framework", "tf", "")
parser.add_argument("-x", "--export-it", action="store_true")
parser.add_argument("--mode", required=True)
if FLAGS.framework == "tflite":
    tf.lite
else:
    tf.mlir
if args.export_it and ready:
    tf.lite
if not args.export_it:
    tf.mlir
if args.mode:
    tf.mlir
if model.export_it or args.export_it:
    tf.mlir
"""
    _, report = check({"run.py": source}, "run.py")
    assert [[each["line"] for each in report[key]] for key in ("avoidable", "missing")] == [[6, 10], [8, 12, 14, 16]]
