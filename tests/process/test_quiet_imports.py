"""Imports leave the global generators to the program."""

import random
import sys
import threading
import types

import numpy as np

from tfcompat._src.process import quiet_imports

LIBRARY = """
import random, numpy as np
from random import random as kept
import meanwhile
np.random.rand(), random.getrandbits(24)
meanwhile.run()
np.random.seed(5), random.seed(5)
"""


def test_an_import_neither_uses_nor_rewinds_the_programs_draws(tmp_path, monkeypatch):
    drawn = []

    def draw():
        drawn.append((np.random.rand(), random.random()))

    def draw_on_another_thread():
        thread = threading.Thread(target=draw)
        thread.start()
        thread.join()

    (tmp_path / "drawing_library.py").write_text(LIBRARY)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "meanwhile", types.SimpleNamespace(run=draw_on_another_thread))
    np.random.seed(1)
    random.seed(1)
    library = quiet_imports.import_quietly("drawing_library")
    del sys.modules["drawing_library"]
    draw()
    drawn.append((np.random.rand(), library.kept()))
    numpy_stream, python_stream = np.random.RandomState(1), random.Random(1)
    assert drawn == [(numpy_stream.rand(), python_stream.random()) for _ in range(3)]
    assert type(random) is type(np.random) is types.ModuleType
