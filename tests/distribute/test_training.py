"""One model ends with the same weights on one device, on four, and in two processes that talk over loopback."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tfcompat as tf

SCRIPT = Path(__file__).with_name("train_model.py")


def start(*arguments, **environment):
    environment = {**os.environ, "JAX_PLATFORMS": "cpu", **environment}
    command = [sys.executable, str(SCRIPT), *map(str, arguments)]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finish(processes):
    try:
        return [(*process.communicate(timeout=120), process.returncode) for process in processes]
    finally:
        for process in processes:
            process.kill()


def reports(*processes):
    results = finish(processes)
    assert [code for *_, code in results] == [0] * len(results), results
    return [json.loads(output.splitlines()[-1]) for output, *_ in results]


def start_workers(*arguments_of_each):
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        cluster = {"worker": [f"127.0.0.1:{each.getsockname()[1]}" for each in (first, second)]}
    configs = [json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}}) for index in range(2)]
    return [start("workers", *arguments, TF_CONFIG=config) for arguments, config in zip(arguments_of_each, configs)]


@pytest.fixture(scope="module")
def one_device():
    return reports(start("one"))[0]


def assert_same_weights(report, expected):
    for copies, (wanted,) in zip(report["copies"], expected["copies"], strict=True):
        for copy in copies:
            np.testing.assert_allclose(copy, wanted, rtol=0, atol=1e-5)
    assert report["loss"] == pytest.approx(expected["loss"], abs=1e-5)


def test_four_devices_take_one_xla_call_a_step(one_device):
    (report,) = reports(start("four"))
    assert_same_weights(report, one_device)
    assert report["calls"][-2] == [1, 0, 0]
    (hlo,) = report["hlo"]
    assert "all-reduce" in hlo
    assert report["devices"] == [0, 1, 2, 3]


def test_two_processes(one_device):
    for report in reports(*start_workers((), ())):
        assert_same_weights(report, one_device)


@pytest.mark.parametrize("dying", [0, 1])
def test_when_a_worker_dies_the_other_raises_and_training_resumes(one_device, tmp_path, dying):
    results = finish(start_workers(*[(tmp_path, 6) if index == dying else (tmp_path,) for index in range(2)]))
    _, complaint, code = results[1 - dying]
    assert results[dying][2] == [9, 1][dying]
    assert code != 0
    assert "UnavailableError: Another worker has stopped" in complaint
    if dying:
        for report in reports(*start_workers((tmp_path,), (tmp_path,))):
            assert report["first_step"] == 4
            assert_same_weights(report, one_device)


WORKERS = {"worker": ["127.0.0.1:1", "127.0.0.1:2"]}


@pytest.mark.parametrize(
    ("config", "complaint"),
    [
        ("{cluster", "not valid JSON"),
        ([], "`TF_CONFIG` must be a JSON object"),
        ({"cluster": []}, "`cluster` must be an object"),
        ({"cluster": {"worker": "a:1"}}, "`cluster.worker` must be a list"),
        ({"cluster": {"worker": ["a:1", "b"]}}, r"`cluster.worker\[1\]` must be"),
        ({"cluster": WORKERS}, "`task.type` must be one of"),
        ({"cluster": WORKERS, "task": {"type": "worker", "index": "first"}}, "`task.index` must be a whole number"),
        ({"cluster": WORKERS, "task": {"type": "worker", "index": 2}}, "`task.index` must be from 0 to 1"),
        ({"cluster": {"ps": ["a:1"]}}, "`cluster` must be made of chief, worker"),
    ],
)
def test_a_malformed_tf_config_names_the_field(monkeypatch, config, complaint):
    monkeypatch.setenv("TF_CONFIG", config if isinstance(config, str) else json.dumps(config))
    with pytest.raises(ValueError, match=complaint):
        tf.distribute.MultiWorkerMirroredStrategy()
