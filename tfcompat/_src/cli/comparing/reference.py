"""The process in which real TensorFlow runs the model."""

import contextlib
import json
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tfcompat._src.cli import install
from tfcompat._src.cli.comparing import model_runner
from tfcompat._src.cli.launcher import UsageError

Arrays = dict[str, np.ndarray]
_MOST_ABORTS = 6


class Trial(NamedTuple):
    """How the model took a set of inputs."""

    error: str = ""
    is_empty: bool = False  # no output has an element
    is_repeatable: bool = True


class Reference:
    """Runs `model_runner` in another Python, on the job that is in `folder`."""

    def __init__(self, python: str, folder: Path) -> None:
        self._python, self._folder = python, folder
        self._aborts = 0
        self._start()

    def _start(self) -> None:
        python, folder = self._python, self._folder
        script = shutil.copy(model_runner.__file__, folder)  # so that its neighbours here hide no module there
        try:
            with open(folder / "stderr.txt", "wb") as log:
                self._process = subprocess.Popen(
                    [python, script, folder],
                    env=install.plain_environment(),
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                )
        except OSError as error:
            raise UsageError(f"cannot run {python!r}: {error.strerror}") from None

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()

    def _ask(self, task: str, inputs: Arrays) -> None:
        assert self._process.stdin and self._process.stdout
        model_runner.save(str(self._folder / "inputs.npz"), inputs)
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.write(f"{task}\n".encode())
            self._process.stdin.flush()
        if not any(line.strip() == model_runner.DONE.encode() for line in self._process.stdout):
            said = (self._folder / "stderr.txt").read_text(errors="replace")
            last_words = "\n".join(said.strip().splitlines()[-6:])
            raise UsageError(f"{self._python} could not run the model on TensorFlow:\n{last_words}")

    def attempt(self, inputs: Arrays) -> Trial:
        """TensorFlow aborts on some inputs of a wrong shape, and is then started again."""
        try:
            self._ask("attempt", inputs)
        except UsageError:
            self._aborts += 1
            if self._process.wait() >= 0 or self._aborts > _MOST_ABORTS:
                raise
            self.close()
            self._start()
            return Trial("The process was aborted.")
        return Trial(**json.loads((self._folder / "attempt.json").read_text()))

    def results(self, task: str, inputs: Arrays) -> Arrays:
        """For "outputs" or "trace", from a freshly loaded model."""
        self._ask(task, inputs)
        return model_runner.load(str(self._folder / f"{task}.npz"))
