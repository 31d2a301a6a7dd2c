"""Run by test_interruptions: kills a save at each of its steps, then starves one of disk. Prints what survived."""

import itertools
import json
import os
import resource
import signal
import sys

import numpy as np

from tfcompat.core import errors
from tfcompat.formats import checkpoints
from tfcompat.formats.contents import Item
from tfcompat.protos import messages

folder, format = sys.argv[1:]
prefix = os.path.join(folder, "model")
messages.BundleEntryProto()  # built once, before the forks
if format == "orbax":
    import orbax.checkpoint  # noqa: F401 (loaded once, before the forks)


def save(value):
    checkpoints.write(prefix, [Item(name, np.full(20_000, value)) for name in "ab"], format)


def load():
    reader = checkpoints.open_reader(latest_checkpoint(folder) if format == "saver" else prefix)
    return sorted({int(value) for name in reader.entries for value in np.unique(reader.read(name))})


def keeping_one():
    """A function that saves as a training program does: a new step, the state file, then the old step goes."""
    variable = ResourceVariable(np.zeros(20_000, np.int64), name="a")
    saver = Saver({"a": variable}, max_to_keep=1)

    def save(value):
        saver.recover_last_checkpoints([latest_checkpoint(folder)] if latest_checkpoint(folder) else [])
        variable.assign(np.full(20_000, value))
        with checkpoints.using_format("tensorflow"):
            saver.save(None, prefix, value)

    return save


if format == "saver":
    from tfcompat.saving.checkpoint_state import latest_checkpoint
    from tfcompat.saving.saver import Saver
    from tfcompat.variables.resource import ResourceVariable

    save = keeping_one()


def in_child(work):
    """The child's answer, or None if it was killed."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.write(writing, json.dumps([work()]).encode())
        finally:
            os._exit(0)
    os.close(writing)
    status = os.waitpid(child, 0)[1]
    with open(reading) as answer:
        return None if os.WIFSIGNALED(status) else json.load(answer)


def save_until(step, value):
    steps = itertools.count()

    def kill_on_time(event, arguments):
        # What happens inside a folder that is not live yet, or no longer, is all one step.
        is_step = event in ("os.rename", "os.remove", "os.link", "shutil.rmtree")
        if is_step and os.path.dirname(arguments[0]) == folder and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(kill_on_time)
    save(value)


def save_on_full_disk():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
    try:
        save(-1)
    except errors.OpError as error:
        return type(error).__name__


survivors = []
for step in itertools.count():
    in_child(lambda: save(0))
    finished = in_child(lambda step=step: save_until(step, 1))
    survivors.append(in_child(load)[0])
    if finished:
        break
print(json.dumps([survivors, in_child(save_on_full_disk)[0], in_child(load)[0], sorted(os.listdir(folder))]))
