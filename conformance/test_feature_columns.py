"""Feature columns in a graph: their values, and the names of their variables."""

import os

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
fc = v1.feature_column


class FeatureColumnTest(tf.test.TestCase):
    def setUp(self):
        super().setUp()
        self.enter_context(tf.Graph().as_default())
        self.session = self.enter_context(v1.Session())
        self.features = {
            "age": [[5.0, 30.0], [10.0, 70.0]],
            "word": [["b", "zz"], ["a", ""]],
            "weight": [[0.5, 2.0], [3.0, 0.0]],
            "id": [2, 9],
        }
        self.age = fc.numeric_column("age", 2)
        self.word = fc.categorical_column_with_vocabulary_list("word", ["a", "b"])
        self.ids = fc.categorical_column_with_identity("id", 3, default_value=0)

    def value(self, tensor):
        self.session.run([v1.global_variables_initializer(), v1.tables_initializer()])
        return self.session.run(tensor)

    def layer(self, *columns):
        return self.value(fc.input_layer(self.features, columns))

    def names(self):
        return [variable.op.name for variable in v1.trainable_variables()]

    def test_columns_are_in_order_of_name(self):
        halved = fc.numeric_column("age", 2, normalizer_fn=lambda x: x / 2)
        found = self.layer(fc.indicator_column(self.word), fc.indicator_column(self.ids), halved)
        self.assertAllEqual(found, [[2.5, 15, 0, 0, 1, 0, 1], [5, 35, 1, 0, 0, 1, 0]])

    def test_buckets_include_their_left_boundary(self):
        self.assertAllEqual(
            self.layer(fc.bucketized_column(self.age, [10, 50])), [[1, 0, 0, 0, 1, 0], [0, 1, 0, 0, 0, 1]]
        )

    def test_weights_and_a_vocabulary_file(self):
        path = os.path.join(self.get_temp_dir(), "words")
        with open(path, "w") as file:
            file.write("a\nb\n")
        word = fc.categorical_column_with_vocabulary_file("word", path, num_oov_buckets=1)
        found = self.layer(fc.indicator_column(fc.weighted_categorical_column(word, "weight")))
        self.assertAllEqual(found, [[0, 0.5, 2], [3, 0, 0]])

    def test_hashed_and_crossed_ids(self):
        hashed = self.layer(fc.indicator_column(fc.categorical_column_with_hash_bucket("id", 7, tf.int64)))
        self.assertAllEqual(hashed.argmax(1), self.value(tf.strings.to_hash_bucket_fast(["2", "9"], 7)))
        crossed = fc.crossed_column(["word", fc.bucketized_column(self.age, [10, 50])], 11)
        self.assertEqual(crossed.name, "age_bucketized_X_word")
        buckets = tf.SparseTensor([[0, 0], [0, 1], [1, 0], [1, 1]], np.int64([0, 4, 1, 5]), [2, 2])
        ids = tf.sparse.cross_hashed([tf.constant(self.features["word"]), buckets], 11)
        rows = self.value(ids).values.reshape(2, 4)
        self.assertAllEqual(self.layer(fc.indicator_column(crossed)), [np.bincount(r, minlength=11) for r in rows])

    def test_embeddings(self):
        start = v1.constant_initializer([[1, 2], [3, 4], [5, 6]])
        word = fc.categorical_column_with_vocabulary_list("word", ["a", "b", "zz"])
        self.assertAllClose(self.layer(fc.embedding_column(word, 2, "sum", start)), [[8, 10], [1, 2]])
        self.assertEqual(self.names(), ["input_layer/word_embedding/embedding_weights"])

    def test_linear_model(self):
        made, buckets = {}, fc.bucketized_column(self.age, [10])
        prediction = fc.linear_model(self.features, [self.word, self.age, buckets], cols_to_vars=made)
        self.assertAllEqual(self.value(prediction), [[0], [0]])
        for key, weights in {self.age: [1, 2], self.word: [100, 200], buckets: [0.1, 0.2, 0.3, 0.4], "bias": 7}.items():
            self.session.run(made[key][0].assign(np.float32(weights)[..., None]))
        self.assertAllClose(self.session.run(prediction), [[272.5], [257.6]])
        names = ["age/weights", "age_bucketized/weights", "word/weights", "bias_weights"]
        self.assertEqual(self.names(), [f"linear_model/{name}" for name in names])

    def test_parse_spec(self):
        spec = fc.make_parse_example_spec([fc.numeric_column("age", 2, 1.0), fc.embedding_column(self.word, 2)])
        self.assertEqual(spec["word"], tf.io.VarLenFeature(tf.string))
        self.assertAllEqual(self.value(tf.io.parse_example([b""], spec)["age"]), [[1, 1]])

    def test_refusals(self):
        with self.assertRaisesRegex(ValueError, "Feature height is not in features"):
            self.layer(fc.numeric_column("height"))
        with self.assertRaisesRegex(ValueError, "embedding_column or indicator_column"):
            self.layer(self.word)
