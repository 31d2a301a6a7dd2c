"""Tests for test_worker_processes.py to run, some of which must fail. It prints what became of each."""

import json
import os
import unittest

from absl.testing import parameterized

import tfcompat

if __name__ == "__main__":
    tfcompat.install()  # the workers must get it from this process

import tensorflow as tf

combinations = tf.__internal__.distribute.combinations
two_workers = combinations.generate(
    tf.__internal__.test.combinations.combine(strategy=combinations.multi_worker_mirrored_2x1_cpu)
)


def total(strategy):
    own = strategy.run(lambda: tf.distribute.get_replica_context().replica_id_in_sync_group + 1)
    return int(strategy.reduce("SUM", own, None))


class InWorkers(tf.test.TestCase, parameterized.TestCase):
    def setUp(self):
        self.is_main = combinations.in_main_process()

    @two_workers
    def test_1_passes(self, strategy, has_chief, num_workers):
        self.assertEqual((total(strategy), has_chief, num_workers, self.is_main), (3, True, 1, False))
        task = json.loads(os.environ["TF_CONFIG"])["task"]
        self.assertEqual((strategy.extended._task_type, strategy.extended._task_id), (task["type"], task["index"]))

    @two_workers
    def test_2_skips(self, strategy):
        if strategy.cluster_resolver.task_type == "worker":
            self.skipTest("only the worker skips")

    @two_workers
    def test_3_fails(self, strategy):
        self.assertEqual(strategy.cluster_resolver.task_type, "chief", "only the worker fails")
        total(strategy)  # the chief waits here in vain

    @combinations.generate(tf.__internal__.test.combinations.combine(num_workers=2))
    def test_4_crashes(self):
        if json.loads(os.environ["TF_CONFIG"])["task"] == {"type": "worker", "index": 1}:
            os._exit(7)

    @combinations.generate(
        tf.__internal__.test.combinations.combine(strategy=combinations.parameter_server_strategy_1worker_2ps_cpu)
    )
    def test_5_needs_servers(self, strategy):
        self.fail()


if __name__ == "__main__":
    result = unittest.TestResult()
    unittest.defaultTestLoader.loadTestsFromTestCase(InWorkers).run(result)
    kinds = {"errors": result.errors, "failures": result.failures, "skipped": result.skipped}
    texts = {kind: {test._testMethodName[:6]: text for test, text in pairs} for kind, pairs in kinds.items()}
    print(json.dumps({"run": result.testsRun, **texts}))
