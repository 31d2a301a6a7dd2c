"""tf.function: when it traces, what it captures, and its concrete functions."""

import collections
import functools
import gc
import weakref

import numpy as np
import tensorflow as tf
from absl.testing import parameterized

from conformance import harness

Pair = collections.namedtuple("Pair", "left right")


def trace_counts(arguments, **options):
    traces = []
    function = tf.function(lambda x: traces.append(None), **options)
    return [(function(argument), len(traces))[1] for argument in arguments]


class Colour:
    """Traced by its name alone."""

    def __init__(self, name):
        self.name = name

    def __tf_tracing_type__(self, context):
        return ColourType(self)


class ColourType(tf.types.experimental.TraceType):
    def __init__(self, colour):
        self.colour = colour

    def is_subtype_of(self, other):
        return self == other

    def most_specific_common_supertype(self, others):
        return self if all(self == other for other in others) else None

    def placeholder_value(self, placeholder_context):
        return self.colour

    def __eq__(self, other):
        return isinstance(other, ColourType) and other.colour.name == self.colour.name

    def __hash__(self):
        return hash(self.colour.name)


class RetracingTest(harness.Suite):
    @parameterized.named_parameters(
        ("equal numbers", lambda: [1, 1.0, True, 2], [1, 1, 1, 2]),
        ("nan", lambda: [float("nan"), float("nan")], [1, 1]),
        ("numpy", lambda: [np.float32(1), np.float32(2), tf.constant(3.0), np.ones(2)], [1, 1, 1, 2]),
        ("containers", lambda: [[1], (1,), [1], Pair(1, 2), (1, 2)], [1, 2, 2, 3, 4]),
        ("key order", lambda: [{"a": 1, "b": 2}, {"b": 2, "a": 1}, {"a": 2, "b": 1}], [1, 1, 2]),
        ("variables", lambda: [tf.Variable(1.0), tf.Variable(2.0), tf.Variable(1), tf.constant(1)], [1, 1, 2, 3]),
        ("own type", lambda: [Colour("red"), Colour("red"), Colour("blue")], [1, 1, 2]),
    )
    def test_trace_counts(self, arguments, expected):
        self.assertEqual(trace_counts(arguments()), expected)

    def test_reduce_retracing_widens_shapes(self):
        arguments = [tf.ones([size]) for size in (1, 2, 3, 4)]
        self.assertEqual(trace_counts(arguments, reduce_retracing=True), [1, 2, 2, 2])

    def test_tensors_reach_their_parameters_however_they_are_passed(self):
        combine = tf.function(lambda a, b, c: 100 * a + 10 * b["x"] + b["y"] + 1000 * c)
        one, two, three, four = (tf.constant(n) for n in (1, 2, 3, 4))
        for _ in range(2):
            self.assertEqual(combine(c=one, a=one, b={"y": one, "x": one}), 1111)
            self.assertEqual(combine(c=four, a=one, b={"y": three, "x": two}), 4123)
            self.assertEqual(combine(one, {"x": two, "y": three}, four), 4123)

    def test_an_argument_object_is_not_kept_alive(self):
        class Settings:
            scale = 2

        settings, scaled = Settings(), tf.function(lambda settings, x: settings.scale * x)
        self.assertEqual(scaled(settings, tf.constant(4)), 8)
        reference = weakref.ref(settings)
        del settings
        gc.collect()
        self.assertIsNone(reference())

    def test_changing_an_argument_list_is_refused(self):
        with self.assertRaisesRegex(ValueError, "should not modify"):
            tf.function(lambda items: items.append(tf.constant(1)))([])

    def test_input_signature_converts_and_checks(self):
        total = tf.function(lambda x, times=2: tf.reduce_sum(x) * times, [tf.TensorSpec([None], tf.float64)])
        self.assertAllEqual([total([1, 2]), total(x=np.ones(5))], [6.0, 10.0])
        with self.assertRaisesRegex(TypeError, "Can not cast"):
            total(np.ones((1, 1)))

    @parameterized.parameters(0, 1, 3)
    def test_an_input_signature_of_the_wrong_length_is_refused_at_once(self, length):
        with self.assertRaisesRegex(TypeError, "input_signature"):
            tf.function(lambda x, y: x + y, input_signature=[tf.TensorSpec([])] * length)

    def test_a_compiled_object_keeps_its_attributes(self):
        class Scale:
            def __init__(self):
                self.factor = tf.Variable(2.0)

            def __call__(self, x):
                return x * self.factor

        compiled = tf.function(Scale())
        compiled.factor.assign(3.0)
        self.assertAllEqual(compiled(2.0), 6.0)

    def test_run_functions_eagerly(self):
        modes = []
        note = tf.function(lambda: modes.append(tf.executing_eagerly()))
        self.addCleanup(tf.config.run_functions_eagerly, False)
        for eagerly in (True, False):
            tf.config.run_functions_eagerly(eagerly)
            note(), note()
        self.assertEqual(modes, [True, True, False])


class StateTest(harness.Suite):
    def test_effects_keep_program_order_even_through_an_alias(self):
        total = tf.Variable(1.0)

        @tf.function
        def update(same):
            before = total + 0
            same.assign(total * 10)
            total.assign_add(2.0)
            return before, same + 0

        self.assertAllEqual([update(total), update(total)], [[1, 12], [12, 122]])

    def test_each_instance_makes_its_own_variables_once(self):
        class Counter(tf.Module):
            count = None

            @tf.function
            def __call__(self, step):
                if self.count is None:
                    self.count = tf.Variable(lambda: tf.zeros([]))
                    self.count.assign_add(100.0)  # belongs to the first trace, which never runs
                return self.count.assign_add(step)

        first, second = Counter(), Counter()
        self.assertAllEqual([first(1.0), first(1.0), second(5.0)], [1, 2, 5])

    def test_a_method_can_be_wrapped_until_it_is_traced(self):
        def doubled(method):
            return functools.wraps(method)(lambda self, x: 2 * method(self, x))

        class Model:
            @tf.function
            def scale(self, x):
                return x * 3

        Model.scale._decorate(doubled)  # as Sonnet does to every compiled method of a module
        model = Model()
        self.assertAllEqual(model.scale(tf.constant(1)), 6)
        with self.assertRaisesRegex(ValueError, "cannot be decorated after"):
            model.scale._decorate(doubled)

    def test_an_initial_value_may_depend_on_the_first_arguments(self):
        made = []

        @tf.function
        def relative(x):
            if not made:
                made.append(tf.Variable(x * 2))
            return x / made[0]

        self.assertAllEqual([relative(tf.constant(2.0)), relative(tf.constant(8.0))], [0.5, 2.0])

    def test_a_variable_on_a_later_trace_is_refused(self):
        make = tf.function(lambda wanted: tf.Variable(1.0) if wanted else None)
        make(False)
        with self.assertRaisesRegex(ValueError, "first call"):
            make(True)

    def test_gradients_reach_a_variable_argument(self):
        weight = tf.Variable([1.0, 2.0])
        with tf.GradientTape() as tape:
            loss = tf.function(lambda w: tf.reduce_sum(w * w))(weight)
        self.assertAllEqual(tape.gradient(loss, weight), [2, 4])

    def test_a_call_in_a_session_has_its_effects(self):
        with tf.Graph().as_default(), tf.compat.v1.Session() as session:
            count = tf.Variable(0)

            @tf.function
            def step():
                count.assign_add(2)
                return 0

            session.run(count.initializer)
            session.run(step())
            self.assertEqual(session.run(count), 2)


class ConcreteFunctionTest(harness.Suite):
    def test_structured_and_flat_calls_agree(self):
        function = tf.function(lambda pair, scale: {"difference": (pair.left - pair.right) * scale})
        spec, three, one = tf.TensorSpec([], tf.int32), tf.constant(3), tf.constant(1)
        concrete = function.get_concrete_function(Pair(spec, spec), 10)
        results = [concrete(Pair(three, one), 10), concrete(Pair(three, one), scale=10), concrete(three, one)]
        self.assertAllEqual([result["difference"] for result in results], [20, 20, 20])
        named = Pair(*(tf.TensorSpec([], tf.int32, f"pair_{side}") for side in Pair._fields))
        self.assertEqual(concrete.structured_input_signature, ((named, 10), {}))
        with self.assertRaisesRegex(TypeError, "Can not cast 5"):
            concrete(Pair(three, one), 5)

    def test_a_general_trace_serves_later_calls(self):
        double = tf.function(functools.partial(tf.multiply, 2.0))
        double.get_concrete_function(tf.TensorSpec([None]))
        self.assertAllEqual(double(tf.ones([3])), [2, 2, 2])
        self.assertEqual(double.experimental_get_tracing_count(), 1)

    def test_a_nested_call_keeps_the_shapes_of_its_arguments(self):
        inner = tf.function(tf.transpose, [tf.TensorSpec([None, None])])
        outer = tf.function(lambda x: inner(x)).get_concrete_function(tf.TensorSpec([2, 5]))
        self.assertEqual(outer.output_shapes, [5, 2])

    def test_a_sparse_input_signature_gives_a_concrete_function(self):
        total = tf.function(lambda x: tf.reduce_sum(x.values), [tf.SparseTensorSpec([None])])
        self.assertEqual(total.get_concrete_function()(tf.SparseTensor([[0], [2]], [1.0, 2.0], [3])), 3.0)

    def test_sparse_tensors_pass_through(self):
        sparse = tf.SparseTensor([[1]], [4.0], [3])
        doubled = tf.function(lambda x: x.with_values(x.values * 2))(sparse)
        self.assertAllEqual(tf.sparse.to_dense(doubled), [0, 8, 0])
