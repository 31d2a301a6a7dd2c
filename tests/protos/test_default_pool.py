"""Generated code finds TensorFlow's messages in protobuf's default pool, unless real TensorFlow could clash."""

import subprocess
import sys

LIBRARY = """
import tfcompat
tfcompat.install(tf=2)
import tensorflow as tf
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from tensorflow.core.framework import tensor_shape_pb2

needed = "tensorflow/core/framework/tensor_shape.proto"
file = descriptor_pb2.FileDescriptorProto(name="library.proto", package="library", syntax="proto3", dependency=[needed])
file.message_type.add(name="Feature").field.add(name="shape", number=1, type_name=".tensorflow.TensorShapeProto")
added = descriptor_pool.Default().AddSerializedFile(file.SerializeToString())
feature = message_factory.GetMessageClass(added.message_types_by_name["Feature"])()
feature.shape.CopyFrom(tf.TensorShape([2, None]).as_proto())
print(tf.TensorShape(feature.shape), tensor_shape_pb2.DESCRIPTOR.name == needed)
"""
BESIDE_ANOTHER = """
import tfcompat as tf
from google.protobuf import descriptor_pb2, descriptor_pool

print(tf.TensorShape([2]).as_proto().dim[0].size)
file = descriptor_pb2.FileDescriptorProto(name="real.proto", package="tensorflow", syntax="proto3")
file.message_type.add(name="TensorShapeProto")
descriptor_pool.Default().AddSerializedFile(file.SerializeToString())
"""


def output(program, folder):
    return subprocess.run(
        [sys.executable, "-c", program], cwd=folder, capture_output=True, text=True, check=True
    ).stdout


def test_a_library_message_holds_ours(tmp_path):
    assert output(LIBRARY, tmp_path) == "(2, None) True\n"


def test_the_default_pool_is_left_to_real_tensorflow(tmp_path):
    (tmp_path / "tensorflow/core/framework").mkdir(parents=True)
    (tmp_path / "tensorflow/__init__.py").touch()
    (tmp_path / "tensorflow/core/framework/tensor_pb2.py").touch()
    assert output(BESIDE_ANOTHER, tmp_path) == "2\n"
