"""Stops the build beside a real TensorFlow. Otherwise pip would remove that, to install this under the same name."""

import runpy
import site
import sys

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Guard(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, object]) -> None:
        # pip builds with the environment's own Python, but takes these folders off its path.
        folders = site.getsitepackages() + [site.getusersitepackages()] * (sys.prefix == sys.base_prefix)
        if reason := runpy.run_path(f"{self.root}/real_tensorflow.py")["objection"](folders):
            raise SystemExit(reason)
