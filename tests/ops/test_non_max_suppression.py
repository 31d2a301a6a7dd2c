"""Suppression in blocks against the plain rule, one box at a time."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tfcompat as tf


def overlaps_of(boxes):
    low, high = np.minimum(boxes[:, :2], boxes[:, 2:]), np.maximum(boxes[:, :2], boxes[:, 2:])
    shared = (np.minimum(high[:, None], high) - np.maximum(low[:, None], low)).clip(0).prod(2)
    areas = (high - low).prod(1)
    return np.divide(shared, areas[:, None] + areas - shared, out=np.zeros_like(shared), where=shared > 0)


@settings(max_examples=40)
@given(
    st.integers(0, 99), st.integers(0, 700), st.integers(0, 700), st.sampled_from([0, 0.25, 0.5, 1]), st.integers(1, 20)
)
def test_the_best_boxes_that_no_kept_one_overlaps_are_kept(seed, count, most, threshold, size):
    rng = np.random.default_rng(seed)
    corners = rng.integers(0, 40, (count, 2))
    boxes = np.hstack([corners, corners + rng.integers(-size, size, (count, 2))]).astype(np.float32)
    scores = rng.random(count).round(1 + seed % 6).astype(np.float32)  # some with ties
    overlaps, kept = overlaps_of(boxes), []
    for box in np.argsort(-scores, kind="stable"):
        if len(kept) < most and scores[box] > 0.125 and not (overlaps[box, kept] > threshold).any():
            kept.append(box)
    assert tf.image.non_max_suppression(boxes, scores, most, float(threshold), 0.125).numpy().tolist() == kept
    assert (
        tf.image.non_max_suppression_overlaps(overlaps, scores, most, float(threshold), 0.125).numpy().tolist() == kept
    )


def test_boxes_far_down_the_ranking_are_kept_in_order_if_the_best_all_overlap():
    scores = np.random.default_rng(0).permutation(2000).astype(np.float32)
    places = np.where(scores >= 1000, 0, 2 + 2 * scores)[:, None]
    kept = tf.image.non_max_suppression(places + np.float32([0, 0, 1, 1]), scores, 10)
    assert scores[kept].tolist() == [1999, *range(999, 990, -1)]


@pytest.mark.parametrize(("variants", "per_class", "total"), [(1, 2, 50), (5, 30, 100), (1, 300, 20), (5, 300, 900)])
def test_all_classes_together_keep_what_each_keeps_alone(variants, per_class, total):
    rng = np.random.default_rng(total)
    corners, scores = rng.random((200, variants, 2), np.float32), rng.random((200, 5), np.float32).round(2)
    boxes, expected = np.concatenate([corners, corners + 0.2], -1), []
    for label in range(5):
        own = boxes[:, label % variants]
        kept = tf.image.non_max_suppression(own, scores[:, label], per_class, 0.3, 0.125).numpy()
        expected += [[*own[row], scores[row, label], label] for row in kept]
    expected = sorted(expected, key=lambda row: -row[4])[:total]
    found = tf.image.combined_non_max_suppression(boxes[None], scores[None], per_class, total, 0.3, 0.125, False, False)
    assert np.column_stack([part[0] for part in found[:3]])[: int(found[3][0])].tolist() == np.array(expected).tolist()
