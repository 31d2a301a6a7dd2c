"""Resolvers that work out a cluster from the environment or from other resolvers. None of them connects to it."""

import os
from unittest import mock

import tensorflow as tf

resolvers = tf.distribute.cluster_resolver
STEP = {
    "SLURM_PROCID": "3",
    "SLURM_STEP_NUM_TASKS": "5",
    "SLURM_STEP_NODELIST": "a,n[08-09]",
    "SLURM_STEP_TASKS_PER_NODE": "2(x2),1",
    "CUDA_VISIBLE_DEVICES": "0,1,2,3",
}


class ResolversTest(tf.test.TestCase):
    @mock.patch.dict(os.environ, STEP)
    def test_slurm(self):
        resolver = resolvers.SlurmClusterResolver({"worker": 4, "chief": 1}, port_base=70)
        wanted = {"chief": ["a:70"], "worker": ["a:71", "n08:70", "n08:71", "n09:70"]}
        self.assertEqual(resolver.cluster_spec().as_dict(), wanted)
        self.assertEqual((resolver.get_task_info(), resolver.master()), (("worker", 2), "grpc://n08:71"))
        self.assertEqual((resolver.num_accelerators(), os.environ["CUDA_VISIBLE_DEVICES"]), ({"GPU": 2}, "2,3"))

    @mock.patch.dict(os.environ, STEP)
    def test_slurm_refusals(self):
        self.assertRaisesRegex(RuntimeError, "more GPUs", resolvers.SlurmClusterResolver, gpus_per_task=3)
        self.assertRaisesRegex(RuntimeError, "Requested 2 tasks", resolvers.SlurmClusterResolver, {"worker": 2})
        os.environ["SLURM_STEP_NODELIST"] = "n[1-"
        self.assertRaisesRegex(ValueError, "Invalid hostlist", resolvers.SlurmClusterResolver)
        del os.environ["SLURM_PROCID"]
        self.assertRaisesRegex(RuntimeError, "SLURM_PROCID not found", resolvers.SlurmClusterResolver)

    def test_union(self):
        def simple(**jobs):
            return resolvers.SimpleClusterResolver(tf.train.ClusterSpec(jobs), "m:1", "worker", 1)

        first = simple(worker=["a:1"], ps=["p:1"])
        union = resolvers.UnionResolver(first, simple(worker=["b:1"], ps={4: "q:1"}), rpc_layer="grpc")
        self.assertEqual(union.cluster_spec().as_dict(), {"worker": ["a:1", "b:1"], "ps": {0: "p:1", 4: "q:1"}})
        self.assertEqual((union.task_id, union.master(), union.master("worker", 1)), (1, "m:1", "grpc://b:1"))
        self.assertRaises(KeyError, resolvers.UnionResolver(first, simple(ps={0: "q:1", 2: "r:1"})).cluster_spec)

    def test_collective_hints(self):
        options = tf.distribute.experimental.CollectiveHints(8, 2.5)
        self.assertEqual((options.bytes_per_pack, options.timeout_seconds), (8, 2.5))
