"""The op families. Each has its public functions, and its ops in `kernels/`."""

from tfcompat._src.process.quiet_imports import import_quietly

import_quietly("jax")
