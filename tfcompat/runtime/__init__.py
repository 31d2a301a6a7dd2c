"""Plans, XLA programs, caches and Session."""

from tfcompat.core.third_party import import_quietly

import_quietly("jax")
