"""Plans, XLA programs, caches and Session."""

from tfcompat._src.process.quiet_imports import import_quietly

import_quietly("jax")
