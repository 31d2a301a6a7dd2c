"""contrib.staging."""

import pytest


def test_each_step_gets_what_the_one_before_put(tf1):
    x = tf1.placeholder(tf1.float32, [None])
    area = tf1.contrib.staging.StagingArea([tf1.float32], [[None]])
    put, (got,) = area.put([x * 2]), area.get()
    assert got.shape.as_list() == [None]
    with tf1.Session() as session:
        session.run(put, {x: [1]})
        assert session.run([got, put], {x: [2, 3]})[0].tolist() == [2]
        assert session.run(area.size()) == 1
        assert session.run(got).tolist() == [4, 6]


def test_named_elements_and_a_refused_memory_limit(tf1):
    area = tf1.contrib.staging.StagingArea([tf1.int32, tf1.string], names=["count", "word"])
    with tf1.Session() as session:
        session.run(area.put({"count": 3, "word": "a"}))
        assert session.run(area.get()) == {"count": 3, "word": b"a"}
    with pytest.raises(NotImplementedError, match="memory_limit"):
        tf1.contrib.staging.StagingArea([tf1.int32], memory_limit=10)
