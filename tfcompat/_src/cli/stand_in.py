"""What the stand-in `tensorflow` distribution calls, in a process that no launcher started."""

import os
import sys

from tfcompat._src.cli import dialect, install, running_program


def activate() -> None:
    """Installs tfcompat in the dialect that the environment asks for, or else that the running program shows."""
    if (asked := os.environ.get(install.DIALECT_VARIABLE)) in ("1", "2"):
        tf = int(asked)
    else:
        tf, reason = dialect.choose(running_program.current())
        if tf == 1:
            override = f"{install.DIALECT_VARIABLE}=2 overrides"
            print(f"tfcompat: running as TensorFlow {dialect.VERSIONS[1]} ({reason}); {override}", file=sys.stderr)
    install.install(tf)
