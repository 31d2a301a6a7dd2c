import subprocess
import sys

PROGRAM = """
import io, h5py, numpy as np
from tfcompat._src.process import standalone_keras
file = h5py.File(io.BytesIO(), "w")
stored = {"one": "é".encode(), "many": [b"a", b"bc"], "text": "é", "fixed": np.bytes_(b"x"), "number": 3}
file.attrs.update(stored)
assert file.attrs["many"].tolist() == ["a", "bc"]
standalone_keras.restore()
read = {name: value.tolist() if isinstance(value, np.ndarray) else value for name, value in file.attrs.items()}
assert read == stored, read
file.attrs["copy"] = file.attrs["many"]
assert file.attrs["copy"].tolist() == [b"a", b"bc"]
file.attrs["list"] = [b"a", b"bc"]
assert file.attrs["list"].dtype == "S2"
file.attrs["none"] = []
assert not file.attrs["none"]
assert file.create_dataset("d", data=[1, 2]).value.tolist() == [1, 2]
"""


def test_attributes_come_back_as_the_type_they_were_written_in():
    subprocess.run([sys.executable, "-c", PROGRAM], check=True)
