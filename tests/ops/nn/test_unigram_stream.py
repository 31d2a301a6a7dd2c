"""The unigram sampler stays on TensorFlow's stream over a large vocabulary."""

import numpy as np

import tfcompat as tf


def test_a_biased_word_is_drawn_again():
    unigrams = (np.arange(200_003) % 7 + 1.0).tolist()
    sampled = tf.random.fixed_unigram_candidate_sampler([[1]], 1, 100_000, False, 200_003, unigrams=unigrams, seed=3)[0]
    assert sampled.numpy().sum() == 9996290405  # recorded from TensorFlow 2.21
