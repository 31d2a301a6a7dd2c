"""Says why the stand-in must not be installed in an environment."""

import importlib.metadata
import re

_REAL = re.compile(r"(intel-)?tensorflow(-(cpu|gpu|macos|intel|rocm|aarch64|cpu-aws|tpu))?|tf-nightly(-.*)?")


def objection(site_folders: list[str]) -> str | None:
    """None if the environment with these folders can take the stand-in."""
    found = importlib.metadata.distributions(path=site_folders)
    versions = [(re.sub(r"[_.]", "-", each.name or "").lower(), each.version) for each in found]
    for name, version in versions:
        if _REAL.fullmatch(name) and not version.endswith("+tfcompat"):
            return (
                f"Real TensorFlow is installed here ({name} {version}), and the stand-in will not take its place. "
                "Use a new virtual environment, or leave the stand-in out and run programs with `python -m tfcompat`."
            )
    if "pip" not in dict(versions):  # other tools build in an environment of their own, and hide the real one
        return "The stand-in cannot see if real TensorFlow is installed. Install it with the environment's own pip."
    return None
