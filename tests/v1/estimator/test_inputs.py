"""Input functions for arrays."""

import numpy as np


def test_each_thread_delivers_the_epochs(tf1):
    batch = tf1.estimator.inputs.numpy_input_fn(np.arange(5), batch_size=4, shuffle=False, num_threads=3)()
    rows = []
    with tf1.train.MonitoredSession() as session:
        while True:
            rows += session.run(batch).tolist()
    assert sorted(rows) == np.repeat(range(5), 3).tolist()
