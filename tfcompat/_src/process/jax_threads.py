"""JAX's per-thread state around a program's call: the only use of JAX beyond its documented API.

`with jax.enable_x64(True)` serves everywhere else. Here Ctrl-C inside that manager's Python code would leave the
user's own JAX code in 64 bits, and these calls are C. No documented call says whether a transformation is tracing.
"""

import jax
from jax.extend.core import find_top_trace

x64_of_thread = jax.enable_x64.get_local
set_x64_of_thread = jax.enable_x64.set_local
outside_transformations = jax.core.eval_context

with outside_transformations():
    _EVALUATING = find_top_trace(())


def is_transforming() -> bool:
    """Whether this thread is inside the user's own `jax.jit`, `jax.grad` or the like."""
    return find_top_trace(()) is not _EVALUATING
