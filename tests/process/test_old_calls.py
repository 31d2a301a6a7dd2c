"""Calls that other libraries now refuse. The values are those of their releases of 2018 to 2021."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from tests.process.test_old_world import run
from tfcompat._src.process.old_calls.removed import linear_assignment


def test_linear_assignment_is_the_cheapest():
    random = np.random.RandomState(0)
    for _ in range(100):
        cost = random.randint(-3, 4, random.randint(1, 8, 2))
        rows, columns = linear_assignment(cost).T
        assert len(set(rows)) == len(set(columns)) == min(cost.shape)
        assert cost[rows, columns].sum() == cost[linear_sum_assignment(cost)].sum()


def test_scikit_learn():
    run("""
import pickle, numpy as np
from sklearn import base, linear_model, metrics, model_selection
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing.label import LabelEncoder
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.linear_assignment_ import linear_assignment
assert linear_assignment([[2, 1], [1, 2]]).tolist() == [[0, 1], [1, 0]]
assert compute_class_weight("balanced", [0, 1], [0, 1, 1, 1, 1]).tolist() == [2.5, 0.625]
assert metrics.confusion_matrix([0, 1, 1], [0, 1, 1], [1, 0]).tolist() == [[2, 0], [0, 1]]
assert metrics.mean_squared_error([0], [3], squared=False) == 3 and metrics.mean_squared_error([0], [3]) == 9
assert model_selection.KFold(3, True, 1).random_state == 1
assert next(model_selection.KFold(2, random_state=1).split(range(4)))[1].tolist() == [0, 1]
assert TfidfVectorizer().fit(["bb aa"]).get_feature_names() == ["aa", "bb"]
base.clone(linear_model.LinearRegression(normalize=False))
pickle.dumps([metrics.f1_score, metrics.mean_squared_error, metrics.get_scorer("f1"), compute_class_weight])
pytest.raises(TypeError, linear_model.LinearRegression, normalize=True)
pytest.raises(TypeError, metrics.confusion_matrix, [0], [0], [0], labels=[0])
""")


def test_matplotlib_and_pillow():
    run("""
import matplotlib
matplotlib.use("Agg", warn=False)
import matplotlib.pyplot as plt
from PIL import Image, ImageDraw, ImageFont
assert plt.subplot(4 / 2, 2, 1).get_subplotspec().get_geometry() == (2, 2, 0, 0)
assert plt.annotate(s="a", xy=(0, 0)).get_text() == "a"
plt.semilogy([1, 2], basey=2)
assert plt.gca().yaxis.get_transform().base == 2
plt.grid(b=True)
assert plt.gca().get_xgridlines()[0].get_visible()
font = ImageFont.truetype(matplotlib.get_data_path() + "/fonts/ttf/DejaVuSans.ttf", 20)
assert ImageDraw.Draw(Image.new("L", (1, 1))).textsize("person 0.98", font) == (119, 23)
""")


def test_random_and_h5py(tmp_path):
    code = """
import random, h5py, numpy as np
random.seed(np.int64(3))
assert random.random() == random.Random(3).random()
with h5py.File("a.h5", "w") as file:
    file["numbers"], file["text"], file["bytes"] = [1, 2], "x", b"y"
    assert (file["numbers"].value.tolist(), file["text"].value, file["bytes"].value) == ([1, 2], "x", b"y")
"""
    run(code, tmp_path)


def test_networkx(tmp_path):
    pytest.importorskip("networkx")
    code = """
import networkx as nx
path = nx.path_graph(3)
for matrix in (nx.to_numpy_matrix(path), nx.to_scipy_sparse_matrix(path), nx.adj_matrix(path)):
    assert (matrix * matrix)[1, 1] == 2
nx.write_gpickle(path, "path.gz")
assert nx.read_gpickle("path.gz").node[2] == {}
path.node = "the program's own"
"""
    run(code, tmp_path)


def test_pandas():
    pytest.importorskip("pandas")
    run("""
import io, pandas as pd
table = pd.read_csv(io.StringIO("a b\\n1  2\\n3 4 5\\n6"), delim_whitespace=True, error_bad_lines=False)
assert table.fillna(method="ffill").as_matrix().tolist() == [[1, 2], [6, 2]]
assert list(pd.concat([table, table], 1).drop("a", 1)) == ["b", "b"]
table.index = [1, 0]
assert table.ix[0, 0] == 6 and list(table.ix[:, 0:1]) == ["a"]
table.ix[0, 1] = 7
assert table.get_value(0, "b") == 7
assert pd.DataFrame({"ix": [1]}).ix.tolist() == [1]
""")


def test_scikit_image():
    pytest.importorskip("skimage")
    run("""
import numpy as np
from skimage.measure import compare_ssim
zeros = np.zeros((8, 8, 3))
assert compare_ssim(zeros, zeros + 0.02, multichannel=True) == pytest.approx(0.5)  # floats span -1 to 1
""")
