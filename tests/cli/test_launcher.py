"""`python -m tfcompat`: running scripts and modules, choosing the dialect, and restored names."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from tfcompat._src.cli import dialect, main
from tfcompat._src.cli.program import Program
from tfcompat._src.keras_bridge import installed, loading, selection

EXAMPLES = Path(__file__).parents[2] / "examples"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text), encoding="utf-8")


def launch(folder, *arguments, **environment):
    command = [sys.executable, "-m", "tfcompat", *arguments]
    return subprocess.run(command, cwd=folder, env=os.environ | environment, capture_output=True, encoding="utf-8")


def test_a_script_runs_as_under_python(tmp_path):
    write(tmp_path, {"my café/helper.py": "import tensorflow as tf\ndef f(): tf.Session"})
    script = "import sys, helper\nprint(__name__, sys.argv, helper.tf.__version__)\nsys.exit(7)\n"
    (tmp_path / "my café/run.py").write_bytes(script.replace("\n", "\r\n").encode("utf-8-sig"))
    done = launch(tmp_path, "my café/run.py", "--tf", "2", "-m")
    assert done.stdout == "__main__ ['my café/run.py', '--tf', '2', '-m'] 1.15.5\n"
    assert (
        done.stderr == "tfcompat: running as TensorFlow 1.15 (tf.Session at helper.py:2) on the CPU; --tf 2 overrides\n"
    )
    assert done.returncode == 7


def test_a_program_keeps_its_modules_of_standard_names_and_libraries_get_pythons(tmp_path):
    own = ["signal/__init__.py", "html.py", "wave.py", "queue.py", "token.py"]
    script = """
        import _signal, signal, tensorflow as tf, html, wave, queue, token
        from tfcompat._src.process.signals import signals_deferred
        _signal.signal(_signal.SIGTERM, lambda *_: print("handled"))
        with signals_deferred():
            _signal.raise_signal(_signal.SIGTERM)
            print("whole")
        weight = tf.Variable(2.0)
        tf.train.Checkpoint(weight=weight).save("saved")
        print([each.MINE for each in (signal, html, wave, queue, token)], float(weight * 2))
    """
    write(tmp_path, dict.fromkeys(own, "MINE = 1") | {"run.py": script})
    done = launch(tmp_path, "run.py")
    assert done.stdout == "whole\nhandled\n[1, 1, 1, 1, 1] 4.0\n", done.stderr


def test_a_module_runs_and_its_traceback_is_its_own(tmp_path):
    write(tmp_path, {"pkg/__init__.py": "", "pkg/old.py": "import tensorflow as tf\nversion = tf.VERSION"})
    write(tmp_path, {"pkg/__main__.py": "from . import old\nraise KeyError(old.version)"})
    done = launch(tmp_path, "-m", "pkg")
    assert done.returncode == 1 and done.stderr.endswith("KeyError: '1.15.5'\n")
    assert "launcher" not in done.stderr


def test_children_get_the_same_dialect_and_keep_their_sitecustomize(tmp_path):
    script = """
        import multiprocessing, subprocess, sys

        def version():
            import tensorflow
            return tensorflow.__version__

        if __name__ == "__main__":
            subprocess.run([sys.executable, "-c", "import sys, tensorflow as tf; print(tf.VERSION, sys.marked)"])
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(pool.apply(version))
    """
    write(tmp_path, {"run.py": script, "site/sitecustomize.py": "import sys; sys.marked = True"})
    done = launch(tmp_path, "--tf=1", "run.py", PYTHONPATH=str(tmp_path / "site"))
    assert (done.stdout, done.stderr) == ("1.15.5 True\n1.15.5\n", "")


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["nowhere.py"], "cannot open 'nowhere.py': No such file"),
        (["--fast", "x.py"], "unknown option '--fast'"),
        (["--tf", "3", "x.py"], "--tf takes 1 or 2"),
        (["--tf"], "--tf needs a value"),
        (["-m", "no_such.module"], "no module named 'no_such.module'"),
        (["-m", "json.absent"], "no module named 'json.absent'"),
        ([], "name a script"),
    ],
)
def test_a_bad_command_line_gets_one_line(arguments, message, capsys):
    assert main.main(arguments) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


@pytest.mark.parametrize(
    "source, expected",
    [
        ("tf.matmul", 2),
        ("tf.placeholder", 1),
        ("t = tf.train\nt.AdamOptimizer", 1),
        ("from tensorflow.contrib import slim", 1),
        ("from tensorflow.examples.tutorials.mnist import input_data", 1),
        ("tf = tf.compat.v1\ntf.disable_v2_behavior()\ntf.placeholder", 2),
        ("tf.compat.v1.placeholder", 1),
        ("tf.losses.mean_squared_error, tf.estimator.Estimator", 2),
        ("try:\n  tf.enable_eager_execution()\nexcept AttributeError:\n  pass", 2),
        ("if tf.__version__ < '2':\n  tf.Session", 2),
        ("def f(tf):\n  tf.Session", 2),
        ("tf.Session, tf.random.set_seed, tf.optimizers", 2),
        ("print 'Python 2'", 2),
        ("import sys\nsys.path.append('src')\nimport model", 1),
        ("if tf.__version__ < '2':\n  from src import model", 2),
        ("if args.version == 1:\n  from src import model", 1),
    ],
)
def test_dialect(source, expected, tmp_path):
    write(tmp_path, {"run.py": f"import tensorflow as tf\n{source}", "src/model.py": "from tensorflow import Session"})
    assert dialect.choose(Program([tmp_path / "run.py"], [tmp_path])).tf == expected


@pytest.mark.parametrize(
    "added, place",
    [("str(Path(__file__).parent)", "a/b"), ("dirname(dirname(__file__))", "a"), ("join(ROOT, 'lib')", "a/lib")],
)
def test_modules_are_followed_along_a_computed_path(added, place, tmp_path):
    api = f"import sys\nsys.path.append({added})\nimport model"
    write(tmp_path, {"run.py": "import a.b.api", "a/b/api.py": api})
    write(tmp_path, {f"{place}/model.py": "from tensorflow import Session"})
    assert dialect.choose(Program([tmp_path / "run.py"], [tmp_path])).tf == 1


def test_old_names_come_back(tmp_path):
    script = """
        import collections, inspect, imp, time
        import numpy as np, scipy, scipy.misc, scipy.sparse
        from scipy.sparse.linalg.eigen.arpack import eigsh
        import tensorflow as tf

        assert np.float is float and np.product([2, 3]) == 6 and collections.Iterable and time.clock() > 0
        assert inspect.getargspec(lambda a, **b: 0).keywords == "b" and imp.reload
        assert eigsh is scipy.sparse.linalg.eigsh and scipy.sparse.eye(2).A.trace() == 2 and scipy.zeros is np.zeros
        assert np.fromstring(np.int16([1, 2]).tostring(), np.int16).tolist() == [1, 2]
        assert np.fromstring("1 2", sep=" ").tolist() == [1, 2]

        scipy.misc.imsave("a.png", np.array([[-1.0, 0.0], [0.5, 1.0]]))
        assert scipy.misc.imread("a.png").tolist() == [[0, 128], [191, 255]]
        assert scipy.misc.imresize(np.zeros((4, 6, 3)), 0.5).shape == (2, 3, 3)

        rows = np.array([[1], [2, 3]])
        assert rows.dtype == object and rows[1] == [2, 3]
        for refused in (lambda: np.array([[1], [2, 3]], float), lambda: tf.constant([[1], [2, 3]])):
            try:
                refused()
            except ValueError:
                print("refused")
    """
    write(tmp_path, {"run.py": script})
    done = launch(tmp_path, "--tf", "1", "run.py")
    assert done.stdout == "refused\nrefused\n", done.stderr


def test_flags_parse_on_first_use_and_app_passes_the_rest(tmp_path):
    script = """
        import tensorflow as tf
        tf.app.flags.DEFINE_integer(flag_name="steps", default_value=1, docstring="")
        print(tf.flags.FLAGS.steps)
        tf.logging.set_verbosity(tf.logging.INFO)
        for step in range(4):
            tf.logging.log_every_n(tf.logging.INFO, "step %d", 3, step)

        def main(argv):
            print(argv[1:])
            return 3

        tf.app.run()
    """
    write(tmp_path, {"run.py": script})
    done = launch(tmp_path, "--tf", "1", "run.py", "--steps=5", "--other", "x")
    assert (done.stdout, done.returncode) == ("5\n['--other', 'x']\n", 3)
    assert done.stderr == "INFO:tensorflow:step 0\nINFO:tensorflow:step 3\n"


def test_the_demo_learns(tmp_path):
    done = launch(tmp_path, str(EXAMPLES / "train_classifier.py"), "--steps=400")
    assert (done.returncode, len(done.stderr.splitlines())) == (0, 1), done.stderr
    assert float(done.stdout.split()[-1]) > 0.95


def test_the_line_says_which_keras_and_children_get_it(tmp_path):
    script = """
        import subprocess, sys, keras
        subprocess.run([sys.executable, "-c", "import keras; print(keras.__version__[0])"])
        keras.Model.fit_generator
    """
    write(tmp_path, {"run.py": script})
    done = launch(tmp_path, "run.py")
    assert (done.stdout, done.returncode) == ("2\n", 0), done.stderr
    assert "with Keras 2 (fit_generator at run.py:4) on the CPU; --tf 1 and --keras 3 override\n" in done.stderr


def test_a_missing_keras_gives_the_command(monkeypatch):
    monkeypatch.setattr(selection, "settled", None)
    monkeypatch.setattr(installed, "spec_of", lambda package: None)
    monkeypatch.setenv("TF_USE_LEGACY_KERAS", "1")
    with pytest.raises(ImportError, match=r'Keras 2 \(TF_USE_LEGACY_KERAS=1\).* Run: pip install --no-deps "tf-keras'):
        loading.load()


def test_a_standalone_keras_is_what_import_keras_gives(tmp_path):
    keras = {"keras/__init__.py": "import tensorflow as tf", "Keras-2.2.4.dist-info/METADATA": "Version: 2.2.4"}
    write(tmp_path / "site", keras)
    write(tmp_path, {"run.py": "import keras\nprint(keras.tf.__version__)"})
    done = launch(tmp_path, "run.py", PYTHONPATH=os.pathsep.join([str(tmp_path / "site"), str(EXAMPLES.parent)]))
    assert done.stdout == "1.15.5\n" and "with the installed Keras 2.2.4" in done.stderr


def test_models_of_a_standalone_keras_get_a_graph_and_early_tensorflows_variables(tmp_path):
    modules = {f"keras/{name}.py": "" for name in ("layers", "utils/__init__")}
    functions = "get_uid = learning_phase = placeholder = lambda: None\n"
    modules |= {"keras/backend/__init__.py": functions, "keras/backend/tensorflow_backend.py": functions}
    modules |= {"keras/__init__.py": "from .backend import tensorflow_backend"}
    write(tmp_path / "site", modules | {"Keras-2.0.7.dist-info/METADATA": "Version: 2.0.7"})
    script = """
        import keras.layers, tensorflow as tf
        tf.GradientTape
        weight = tf.Variable(1.0)
        weight.constraint = abs
        print(tf.executing_eagerly(), weight.constraint is abs, hasattr(weight + 1, "__len__"))
    """
    write(tmp_path, {"run.py": script})
    done = launch(tmp_path, "run.py", PYTHONPATH=os.pathsep.join([str(tmp_path / "site"), str(EXAMPLES.parent)]))
    assert done.stdout == "False True False\n", done.stderr


def test_a_program_may_ask_for_keras_2_while_it_runs(tmp_path):
    script = """
        import os
        def main():
            os.environ["TF_USE_LEGACY_KERAS"] = "1"
            import tensorflow as tf
            print(tf.keras.__version__[0])
        main()
    """
    write(tmp_path, {"run.py": script})
    assert launch(tmp_path, "run.py").stdout == "2\n"
