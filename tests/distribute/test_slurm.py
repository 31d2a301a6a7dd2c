"""Where Slurm's resolver goes beyond TensorFlow's."""

import pytest

import tfcompat as tf
from tfcompat._src.distribute.slurm import expand_hostlist


def test_ranks_follow_the_numbers_of_hosts(monkeypatch):
    step = {"PROCID": "0", "STEP_NUM_TASKS": "2", "STEP_NODELIST": "n[9-10]", "STEP_TASKS_PER_NODE": "1(x2)"}
    for name, value in step.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    resolver = tf.distribute.cluster_resolver.SlurmClusterResolver(gpus_per_node=0)
    assert resolver.cluster_spec().as_dict() == {"worker": ["n9:8888", "n10:8888"]}


def test_a_host_may_have_several_ranges():
    assert expand_hostlist("r[1,3]n[0-1]x,b") == ["r1n0x", "r1n1x", "r3n0x", "r3n1x", "b"]


def test_an_endless_list_is_refused():
    with pytest.raises(ValueError, match="more than 1,000,000 hosts"):
        expand_hostlist("n[0-99999999999]")
