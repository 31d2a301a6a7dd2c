"""Private corners of functions, tensors and nests that statistics libraries rely on."""

import functools

import numpy as np
import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla
from tensorflow.python.eager import monitoring
from tensorflow.python.framework import ops, tensor_util, type_spec_registry
from tensorflow.python.ops import control_flow_case, control_flow_util, list_ops
from tensorflow.python.ops.distributions import util as distribution_util
from tensorflow.python.util import nest, tf_inspect, variable_utils


def implementation(api, factor, device=None):
    attributes = {"api_implements": api} | ({"api_preferred_device": device} if device else {})
    return tf.function(lambda x: factor * x, experimental_attributes=attributes)


class InterchangeableFunctionsTest(tf.test.TestCase):
    def called(self, first, second):
        @tf.function
        def outer(x):
            result = first(x)
            offered = second.get_concrete_function(x)
            offered.add_to_graph()
            offered.add_gradient_functions_to_graph()
            return result

        return float(outer(tf.constant(1.0)))

    def test_the_version_for_the_cpu_replaces_the_called_one(self):
        self.assertEqual(self.called(implementation("a", 2.0), implementation("a", 3.0, "CPU")), 3.0)

    def test_the_version_for_a_gpu_does_not(self):
        self.assertEqual(self.called(implementation("b", 2.0, "CPU"), implementation("b", 3.0, "GPU")), 2.0)

    def test_another_api_does_not(self):
        self.assertEqual(self.called(implementation("c", 2.0), implementation("d", 3.0, "CPU")), 2.0)


class XlaContextTest(tf.test.TestCase):
    def test_a_branch_knows_whether_its_function_is_compiled(self):
        def branch():
            return tf.constant(control_flow_util.GraphOrParentsInXlaContext(tf.compat.v1.get_default_graph()))

        for compiled in (False, True):
            function = tf.function(lambda x: tf.cond(x, branch, branch), jit_compile=compiled)
            self.assertEqual(bool(function(tf.constant(True))), compiled)

    def test_stateless_draws_have_their_own_numbers_under_jit_compile(self):
        inner = tf.function(lambda seed: tf.random.stateless_uniform([3], seed))

        @tf.function(jit_compile=True)
        def draws(seed, logits):
            normal = tf.random.stateless_normal([3], seed)
            return normal, inner(seed), tf.random.stateless_categorical(logits, 7, seed)

        seed = tf.constant([1, 2])
        self.assertAllClose(inner(seed), [0.8441, 0.192, 0.9962], atol=1e-4)
        normal, uniform, classes = draws(seed, tf.constant([[0, 1, 0.5], [1, 1, 1]]))
        self.assertAllClose([normal, uniform], [[0.9287, -1.3605, 0.2081], [0.2575, 0.4047, 0.9219]], atol=1e-4)
        self.assertAllEqual(classes, [[2, 2, 2, 1, 1, 2, 1], [0, 1, 2, 2, 1, 2, 1]])

    def test_a_recomputed_gradient_draws_the_same_numbers(self):
        noisy = tf.recompute_grad(lambda x: x * tf.random.stateless_normal([3], [1, 2]))
        x = tf.ones([3])
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.function(noisy, jit_compile=True)(x)
        self.assertAllClose(tape.gradient(y, x), y)

    def test_variadic_reduce(self):
        values = np.arange(24, dtype=np.float32).reshape(2, 3, 4)

        @tf.function(jit_compile=True)
        def total_and_largest(x):
            starts = tf.constant(0.0), tf.constant(-1.0)
            reducer = tf.function(lambda a, b: (a[0] + b[0], tf.maximum(a[1], b[1])))
            return xla.variadic_reduce(
                [x, x],
                init_values=starts,
                dimensions_to_reduce=[0, 2],
                reducer=reducer.get_concrete_function(starts, starts),
            )

        self.assertAllEqual(total_and_largest(values), [values.sum((0, 2)), values.max((0, 2))])


class TensorClassesTest(tf.test.TestCase):
    def test_the_base_class_has_no_truth_value(self):
        with self.assertRaises(tf.errors.OperatorNotAllowedInGraphError):
            tf.Tensor.__bool__(tf.constant(1.0))

    def test_every_overloadable_operator_exists(self):
        self.assertLen([name for name in tf.Tensor.OVERLOADABLE_OPERATORS if hasattr(tf.Tensor, name)], 34)

    def test_private_numpy(self):
        self.assertAllEqual(tf.constant([1, 2])._numpy(), [1, 2])

    def test_a_variable_class_may_be_marked_as_a_tensor(self):
        class Marked(tf.Variable, tf.__internal__.types.Tensor):
            def __init__(self):
                pass

        self.assertIsInstance(Marked(), tf.Variable)
        self.assertTrue(tf.is_tensor(Marked()))

    def test_a_variable_subclass_takes_the_operators_back_from_its_base(self):
        class Base(tf.Variable):
            def __init__(self):
                pass

            def __add__(self, other):
                raise NotImplementedError

            def value(self):
                return tf.constant([2.0])

        class Wrapper(Base):
            pass

        Wrapper._OverloadAllOperators()
        self.assertAllEqual([Wrapper() + 1, 1 - Wrapper(), -Wrapper()], [[3], [-1], [-2]])
        self.assertEqual(ops.numpy_text(Wrapper().value(), is_repr=True), "array([2.], dtype=float32)")

    def test_what_is_like_a_tensor(self):
        for value in (tf.constant(1), tf.Variable(1), [1], "text"):
            self.assertIsInstance(value, tf.types.experimental.TensorLike)
        self.assertNotIsInstance({}, tf.types.experimental.TensorLike)

    def test_feature_columns_in_their_library(self):
        from tensorflow.python.feature_column import feature_column_lib as fc

        ids = fc.categorical_column_with_identity("id", 3)
        first, second = fc.deserialize_feature_columns(fc.serialize_feature_columns([ids, fc.indicator_column(ids)]))
        self.assertIs(second.categorical_column, first)
        self.assertEqual([fc.is_feature_column_v2(each) for each in ([first, second], [first, "id"])], [True, False])


class SmallToolsTest(tf.test.TestCase):
    def test_constants_are_evaluated_through_any_op(self):
        with tf.Graph().as_default():
            self.assertEqual(tensor_util.try_evaluate_constant(tf.reduce_max(tf.abs([-3, 2]))), 3)
            self.assertIsNone(tensor_util.try_evaluate_constant(tf.compat.v1.placeholder(tf.int32, []) + 1))

    def test_case_with_the_callers_cond(self):
        def choose(pred, true_fn, false_fn):
            return true_fn() if pred else false_fn()

        pairs = [(False, lambda: 1), (True, lambda: 2)]
        self.assertEqual(control_flow_case._case_helper(choose, pairs, lambda: 3, False, "c", True), 2)

    def test_conversion_leaves_a_composite_alone(self):
        ragged = tf.ragged.constant([[1], []])
        self.assertIs(ops.convert_to_tensor_or_composite(ragged), ragged)
        self.assertIsInstance(ops.convert_to_tensor_or_composite([1]), tf.Tensor)
        with self.assertRaisesRegex(ValueError, "dtype mismatch"):
            ops.convert_to_tensor_or_composite(ragged, tf.float32)

    def test_children_of_a_nest(self):
        self.assertEqual(list(nest._yield_sorted_items({"b": 1, "a": [2]})), [("a", [2]), ("b", 1)])
        self.assertEqual(list(nest._yield_value({"b": 1, "a": [2]})), [[2], 1])

    def test_variables_in_a_nest_are_read(self):
        read = variable_utils.convert_variables_to_tensors({"v": tf.Variable(2.0), "n": 3})
        self.assertIsInstance(read["v"], tf.Tensor)
        self.assertEqual((float(read["v"]), read["n"]), (2.0, 3))

    def test_salted_seed(self):
        self.assertEqual(distribution_util.gen_new_seed(7, "salt"), 73282521)
        self.assertIsNone(distribution_util.gen_new_seed(None, "salt"))

    def test_a_spec_name_can_be_freed_and_taken_again(self):
        for _ in range(2):
            spec = type_spec_registry.register("conformance.Again")(type("Again", (tf.TensorSpec,), {}))
            self.assertIs(type_spec_registry.lookup("conformance.Again"), spec)
            type_spec_registry._TYPE_SPEC_TO_NAME.pop(type_spec_registry._NAME_TO_TYPE_SPEC.pop("conformance.Again"))

    def test_a_plain_wrapper_shows_its_own_arguments(self):
        wrapper = functools.wraps(lambda a, b: None)(lambda c: None)
        self.assertEqual(tf_inspect.getfullargspec(wrapper).args, ["c"])

    def test_a_gauge_has_a_cell_for_each_label(self):
        gauge = monitoring.BoolGauge("/conformance/gauge", "A test.", "kind")
        gauge.get_cell("a").set(True)
        self.assertEqual([gauge.get_cell(kind).value() for kind in "ab"], [True, False])

    def test_each_module_says_which_of_its_attributes_to_skip(self):
        class Inner(tf.Module):
            _TF_MODULE_IGNORED_PROPERTIES = tf.Module._TF_MODULE_IGNORED_PROPERTIES | {"hidden"}

        outer = tf.Module()
        outer.inner = Inner()
        outer.inner.hidden, outer.inner.shown = tf.Variable(1), tf.Variable(2)
        self.assertAllEqual(outer.variables, [2])

    def test_a_spec_lends_its_comparisons(self):
        spec, vague, exact = tf.TensorSpec([]), {"a": tf.TensorShape([None])}, {"a": tf.TensorShape([2])}
        self.assertTrue(spec._TypeSpec__is_compatible(vague, exact))
        self.assertLen({spec._TypeSpec__make_cmp_key(each) for each in (vague, exact, dict(exact))}, 2)

    def test_seeded_truncated_normals_in_the_middle_in_a_gap_and_in_the_tails(self):
        low, high = [-3, 0, 3, -np.inf, -9, 5], [4, 1, np.inf, -1, -8.0, 30]
        drawn = tf.random.stateless_parameterized_truncated_normal([2, 6], [1, 2], 0.5, 2.0, low, high)
        self.assertAllClose(drawn[-1], [0.9148, 0.6493, 3.2801, -2.4446, -8.0362, 5.4161], atol=1e-4)


class ListsInTablesTest(tf.test.TestCase):
    def test_episodes_grow_in_a_table(self):
        table = tf.lookup.experimental.DenseHashTable(
            tf.int64, tf.variant, list_ops.empty_tensor_list([], tf.float32), empty_key=-1, deleted_key=-2
        )
        rows = tf.constant([3, 5], tf.int64)

        def push(values):
            table.insert(rows, list_ops.tensor_list_push_back_batch(table.lookup(rows), values))

        push([1.0, 2.0])
        traced = tf.function(push)
        for value in range(6):
            traced(tf.constant([value, -value], tf.float32))
        more = list_ops.tensor_list_from_tensor([7.0], [])
        joined = list_ops.tensor_list_concat_lists(table.lookup(rows[1]), more, element_dtype=tf.float32)
        self.assertAllEqual(list_ops.tensor_list_stack(joined, tf.float32), [2, 0, -1, -2, -3, -4, -5, 7])
        table.insert(rows, tf.fill([2], more))
        self.assertAllEqual(list_ops.tensor_list_stack(table.lookup(rows[0]), tf.float32), [7])
