"""Private modules hold the generated functions that TensorFlow's do, and no others."""

import inspect

import pytest

import tfcompat as tf
from tfcompat._src.graph import op_table
from tfcompat._src.names import generated_ops, importer, records, reference

ops = importer.tensorflow_root(2).python.ops


def test_an_op_is_in_its_own_module_and_in_those_that_pass_it_on():
    assert ops.gen_math_ops.mat_mul is ops.math_ops.mat_mul is ops.gen_math_ops.MatMul is tf.raw_ops.MatMul
    assert ops.gen_nn_ops._relu_grad is ops.gen_nn_ops.relu_grad
    assert ops.sparse_ops.gen_sparse_ops.sparse_split is ops.gen_sparse_ops.sparse_split
    assert "mat_mul" in dir(ops.gen_math_ops)


@pytest.mark.parametrize(
    "module, name",
    [("gen_array_ops", "mat_mul"), ("nn_ops", "gather_v2"), ("gen_math_ops", "matmul"), ("logging_ops", "MatMul")],
)
def test_a_name_that_tensorflow_lacks_there_is_absent(module, name):
    assert not hasattr(getattr(ops, module), name)


def test_only_tensorflows_gen_modules_exist():
    assert not hasattr(ops, "gen_my_own_ops")


def test_every_public_op_has_a_module_and_a_signature():
    listed = {name.replace("_", "") for names in generated_ops.modules().values() for name in names}
    for name, op in op_table.all_ops().items():
        if reference.has("v2", f"raw_ops.{name}"):
            assert name.lower().replace("_", "") in listed
            assert list(inspect.signature(generated_ops.function_of(op)).parameters)[-1] == "name"


def test_recorded_parameters_are_the_ops_own():
    for name, parameters in records.read("generated_parameters.txt").items():
        assert {each.rpartition("=")[2] for each in parameters} <= set(op_table.find(name).parameter_names)


def test_arguments_have_tensorflows_names_and_order():
    assert tf.raw_ops.Sum(input=[1, 2], axis=0).numpy() == 3
    assert ops.gen_string_ops.unicode_transcode("a", "UTF-8", "UTF-16-BE").numpy() == b"\0a"
    with pytest.raises(TypeError, match="once"):
        ops.gen_math_ops._sum([1, 2], 0, axis=0)
