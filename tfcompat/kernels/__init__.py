"""The ops, one module a family."""

from tfcompat.core.third_party import import_quietly

import_quietly("jax")
