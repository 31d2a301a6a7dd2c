"""Run by test_interruptions: kills a save at each file operation, then starves one of disk. Prints what survived."""

import itertools
import json
import os
import pathlib
import resource
import signal
import sys
import traceback

import numpy as np

import tfcompat as tf
from tfcompat._src.formats.checkpoint import (
    checkpoint_writer,
    checkpoints,
    orbax_handler,  # noqa: F401 (loaded before the forks)
)
from tfcompat._src.formats.checkpoint.contents import Item

folder, kind = sys.argv[1:]
prefix = os.path.join(folder, "model")
FILE_OPERATIONS = ("open", "os.rename", "os.remove", "os.link", "os.symlink", "os.mkdir", "os.rmdir")
variable = tf.Variable(np.zeros(20_000, np.int64))


def save_checkpoint(value):
    checkpoint_writer.write(prefix, [Item(name, np.full(20_000, value)) for name in "ab"], kind)


def load_checkpoint():
    reader = checkpoints.open_reader(tf.train.latest_checkpoint(folder) if kind == "saver" else prefix)
    return [reader.read(name) for name in reader.entries]


def save_keeping_one(value):
    """As a training program does: a new step, the state file, then the old step goes."""
    saver, latest = tf.compat.v1.train.Saver({"a": variable}, max_to_keep=1), tf.train.latest_checkpoint(folder)
    saver.recover_last_checkpoints([latest] if latest else [])
    variable.assign(np.full(20_000, value))
    saver.save(None, prefix, value)


def save_model(value):
    """The version is in the variables, the graph and an asset."""
    pathlib.Path(asset := os.path.join(os.path.dirname(folder), "version.txt")).write_text(str(value))
    model = tf.Module()
    model.weights, model.asset = variable, tf.saved_model.Asset(asset)
    model.version = tf.function(lambda: tf.constant(value), input_signature=[], autograph=False)
    variable.assign(np.full(20_000, value))
    tf.saved_model.save(model, folder)


def load_model():
    model = tf.saved_model.load(folder)
    return [model.weights.numpy(), model.version().numpy(), int(tf.io.read_file(model.asset.asset_path).numpy())]


save = {"saver": save_keeping_one, "saved_model": save_model}.get(kind, save_checkpoint)


def load():
    arrays = load_model() if kind == "saved_model" else load_checkpoint()
    return sorted({int(value) for array in arrays for value in np.unique(array)})


def in_child(work):
    """The child's answer, or None if it was killed."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.write(writing, json.dumps([work()]).encode())
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(0)
    os.close(writing)
    status = os.waitpid(child, 0)[1]
    with open(reading) as answer:
        return None if os.WIFSIGNALED(status) else json.load(answer)


def save_until(step, value):
    steps = itertools.count()

    def kill_on_time(event, arguments):
        is_step = event in FILE_OPERATIONS and any(str(each).startswith(folder) for each in arguments)
        if is_step and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(kill_on_time)
    save(value)


def save_on_full_disk():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
    try:
        save(-1)
    except tf.errors.OpError as error:
        return type(error).__name__


def run(work):
    return in_child(work)[0] if kind == "orbax" else work()  # TensorStore does not survive a fork


survivors = []
run(lambda: save(0))
while not in_child(lambda: save_until(len(survivors), 1)):
    survivors.append(run(lambda: [load(), save(0)][0]))
survivors.append(run(load))
print(json.dumps([survivors, in_child(save_on_full_disk)[0], run(load), sorted(os.listdir(folder))]))
