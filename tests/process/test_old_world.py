"""Errors of today's NumPy, protobuf and other libraries that `install()` turns back into the old result."""

import subprocess
import sys

from google.protobuf import descriptor_pb2, text_format

SCHEMA = """name: "shapes.proto" package: "old"
message_type { name: "Box" field { name: "side" number: 1 type: TYPE_INT32 default_value: "3" }
    nested_type { name: "Lid" } }
enum_type { name: "Kind" value { name: "ROUND" number: 4 } }"""
OLD_PB2 = """
import sys
_b = sys.version_info[0] < 3 and (lambda x: x) or (lambda x: x.encode('latin1'))
from google.protobuf import descriptor as _descriptor
DESCRIPTOR = _descriptor.FileDescriptor(name='shapes.proto', package='old', serialized_pb=_b({!r}))
_BOX = _descriptor.Descriptor(name='Box', full_name='old.Box', file=DESCRIPTOR)
"""


def run(code, folder=None, tf=2):
    program = f"import tfcompat, pytest\ntfcompat.install({tf})\n{code}"
    done = subprocess.run([sys.executable, "-c", program], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_numpy(tmp_path):
    code = """
import math, pickle, weakref, numpy as np
one, row = np.array([[2.5]]), np.zeros(2)
row[0] = one[0]
assert (float(one), int(one), "%.1f" % one, math.floor(one), complex(one), row[0]) == (2.5, 2, "2.5", 2, 2.5, 2.5)
assert float(np.matrix(one)) == float(np.array(2.5)) == 2.5
pytest.raises(TypeError, float, row)
assert np.array([1, 2], copy=False).tolist() == [1, 2] and np.array(row, copy=False) is row
assert np.array(row, "int32", copy=False).tolist() == [2, 0]
pytest.raises(ValueError, np.asarray, [1], copy=False)
pytest.raises(ValueError, np.array, [[1], [2, 3]], copy=False)
assert np.vstack(each for each in [row, row]).shape == (2, 2) and len(np.linspace(0, 1, 3.0)) == 3
assert np.block(np.meshgrid([7], [0, 1])).tolist() == [[7, 0], [7, 1]]
assert np.percentile([1, 2], 40, interpolation="lower") == 1 and row.ptp() == 2.5 and np.cast["int32"](2.5) == 2
assert np.reshape(row, newshape=[2, 1]).shape == np.reshape(a=row, newshape=(2, 1), order="F").shape == (2, 1)
assert np.unravel_index(4, dims=(2, 3)) == (1, 1) and np.corrcoef([1, 2], [2, 0], ddof=0)[0, 1] == pytest.approx(-1)
assert np.histogram2d([0, 2], [0, 2], 1, normed=True)[0].tolist() == [[0.25]]
assert np.sum(each for each in [row, row]).tolist() == [5, 0] and np.sum([row, row], axis=1).tolist() == [2.5, 2.5]
pytest.raises(TypeError, weakref.ref, np.sum)  # Numba finds it by equality only then
assert pickle.loads(pickle.dumps(np.stack)) is np.stack

class Duck:
    def __array_function__(self, function, types, args, kwargs):
        return {np.stack: "mine"}[function]

assert np.stack([Duck()]) == "mine"
np.save("layers.npy", [np.ones([2, 3]), np.ones(2)])
assert [each.shape for each in np.load("layers.npy", allow_pickle=True)] == [(2, 3), (2,)]
np.save("weights.npy", {"a": 1})
assert np.load("weights.npy", encoding="latin1").item() == {"a": 1}
pytest.raises(ValueError, np.load, "weights.npy")
"""
    run(code, tmp_path)


def test_a_file_of_an_old_protoc(tmp_path):
    schema = text_format.Parse(SCHEMA, descriptor_pb2.FileDescriptorProto()).SerializeToString()
    (tmp_path / "shapes_pb2.py").write_text(OLD_PB2.format(schema.decode("latin-1")), "utf-8")
    code = """
import pickle, shapes_pb2 as shapes
assert (shapes.Box().side, shapes.ROUND, shapes.Kind.Name(4), shapes._BOX_LID.name) == (3, 4, "ROUND", "Lid")
assert pickle.loads(pickle.dumps(shapes.Box(side=5))).side == 5
"""
    run(code, tmp_path)


def test_numpy_lists_its_scalar_types():
    run("import numpy as np; assert np.sctypes['uint'][0] is np.uint8 and np.float16 in np.sctypes['float']")


def test_imageio_makes_bytes_of_floats(tmp_path):
    code = """
import imageio.v3 as images, numpy as np
for pixels, written in (np.float32([[0, 0.5]]), [[0, 127]]), (np.array([[[-1.0], [3.0]]]), [[0, 255]]):
    images.imwrite("a.png", pixels)
    assert images.imread("a.png").tolist() == written
"""
    run(code, tmp_path)


def test_json_takes_a_mean_of_float32_losses():
    code = """
import json, numpy as np, pytest
mean = sum(np.float32([1, 2])) / 2
assert json.dumps([mean]) == "[1.5]" and json.dumps(mean, indent=1) == "1.5"
assert json.dumps(mean, default=str) == '"1.5"'
pytest.raises(TypeError, json.dumps, np.ones(1))
"""
    run(code)


def test_opencv_draws_at_float_coordinates(tmp_path):
    (tmp_path / "cv2.py").write_text("""
class error(Exception): pass
def rectangle(img, pt1, pt2, color, thickness=1, lineType=8):
    if img is None or {type(each) for each in (*pt1, *pt2, thickness)} != {int}:
        raise error(pt1)
    return pt1, pt2, color, thickness, lineType
""")
    code = """
import cv2, numpy as np
drawn = cv2.rectangle("image", np.float32([1.9, -1.9]), pt2=(np.float32(3), 4), color=0.5, lineType=4)
assert drawn == ((1, -1), (3, 4), 0.5, 1, 4)
assert cv2.rectangle("image", (0.5, 1), (2, 3), 0.5, 2.0, 4) == ((0, 1), (2, 3), 0.5, 2, 4)
assert pytest.raises(cv2.error, cv2.rectangle, None, (0.5, 1), (2, 3), 0).value.args == ((0.5, 1),)
"""
    run(code, tmp_path)


def test_a_bare_numba_jit_falls_back_to_python(tmp_path):
    numba = """
class Dispatcher:
    def __init__(self, function): self.py_func = function
    def __call__(self, x): return self._compile_for_args(x)(x)
    def _compile_for_args(self, x): raise TypeError("cannot type it")
def jit(function=None, **options): return Dispatcher(function) if function else Dispatcher
"""
    (tmp_path / "numba.py").write_text(numba)
    code = """
import numba, pytest
same = lambda x: x
assert numba.jit(same)(1) == numba.jit(cache=True)(same)(1) == 1
pytest.raises(TypeError, numba.jit(nopython=True)(same), 1)
"""
    run(code, tmp_path)


def test_other_libraries():
    code = """
import random, threading, xml.etree.ElementTree as tree, yaml
from tensorboard import summary
assert summary.scalar_pb is summary.v1.scalar_pb and summary.custom_scalar_pb
assert yaml.load("a: 1") == {"a": 1}
import ruamel.yaml
assert ruamel.yaml.safe_load(ruamel.yaml.safe_dump({"a": (1e-4, 2)})) == {"a": [1e-4, 2]}
assert random.sample({1: 2}.keys(), 1) == [1] and threading.main_thread().isAlive()
assert [each.tag for each in tree.fromstring("<a><b/></a>").getchildren()] == ["b"]
"""
    run(code, tf=1)


def test_a_bool_counts_as_an_integer_in_a_message():
    code = """
import numpy as np, tensorflow as tf
assert tf.train.Int64List(value=np.array([True, False])).value == [1, 0]
assert tf.train.Int64List(value=iter([7, True, 8])).value == [7, 1, 8]
config = tf.ConfigProto(allow_soft_placement=True, device_count={"GPU": False}, gpu_options=tf.GPUOptions())
assert config.allow_soft_placement and dict(config.device_count) == {"GPU": 0}
pytest.raises(TypeError, tf.train.Int64List, value=[1.5])
"""
    run(code, tf=1)


def test_old_modules_of_scikit_learn():
    code = """
from sklearn.metrics.ranking import roc_auc_score
from sklearn.preprocessing.label import LabelEncoder
from sklearn.utils.linear_assignment_ import linear_assignment
assert roc_auc_score(LabelEncoder().fit_transform(["a", "b"]), [0.2, 0.7]) == 1
assert linear_assignment([[5, 1], [4, 4], [1, 5]]).tolist() == [[0, 1], [2, 0]]
assert linear_assignment([[], []]).shape == (0, 2)
"""
    run(code, tf=1)


def test_old_keywords_of_scikit_learn():
    code = """
import pickle
from sklearn import base, cluster, decomposition, ensemble, linear_model, manifold, preprocessing
assert base.clone(manifold.TSNE(2, n_iter=300)).max_iter == 300 and "n_iter" not in manifold.TSNE().get_params()
pytest.raises(TypeError, manifold.TSNE, n_iter=300, max_iter=400)
pytest.raises(TypeError, manifold.TSNE, iterations=300)
encoder = pickle.loads(pickle.dumps(preprocessing.OneHotEncoder(sparse=False)))
assert encoder.fit_transform([[3], [5]]).tolist() == [[1, 0], [0, 1]]
assert cluster.KMeans(3, n_jobs=4).get_params() == cluster.KMeans(3).get_params()
assert cluster.AgglomerativeClustering(affinity="l1").metric == "l1"
assert decomposition.LatentDirichletAllocation(n_topics=4).n_components == 4
assert ensemble.BaggingRegressor(base_estimator=linear_model.BayesianRidge(n_iter=7)).estimator.max_iter == 7
"""
    run(code, tf=1)


def test_matplotlib():
    code = """
import matplotlib
matplotlib.use("Agg")
import matplotlib.pyplot as plt
plt.style.use("seaborn-whitegrid")
assert plt.rcParams["axes.grid"] and plt.cm.get_cmap("jet", 4).N == 4
assert plt.hist([0, 2, 2, 2], 2, normed=True)[0].tolist() == [0.25, 0.75]
figure = plt.figure(figsize=(1, 1), dpi=10, facecolor="red")
figure.canvas.draw()
assert figure.canvas.tostring_rgb() == bytes([255, 0, 0]) * 100
assert figure.gca(projection="3d") is figure.gca(projection="3d") is figure.gca() and figure.gca().name == "3d"
"""
    run(code)
