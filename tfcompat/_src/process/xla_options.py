"""The options that tfcompat's own programs are compiled under. The user's JAX code never sees them."""

import functools
import os
import re
import sys
import warnings

import jax

from tfcompat._src.process.signals import signals_deferred

Option = tuple[str, bool | int | str]

_ANY_PLATFORM: tuple[Option, ...] = (("xla_allow_excess_precision", False),)
_CPU: tuple[Option, ...] = (
    ("xla_backend_optimization_level", 2),  # compiles in a quarter less time than 3, and the code is as fast
    # XLA's default but for convolutions: YNNPACK runs most of them on one core, and Eigen on all.
    ("xla_cpu_experimental_ynn_fusion_type", "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT,LIBRARY_FUSION_TYPE_REDUCE"),
)
# For a program that several threads call at once: XLA's own threads would only wait for the same cores.
_ONE_CORE: tuple[Option, ...] = (("xla_cpu_experimental_ynn_fusion_type", "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT"),)
_SPLITTING_PASSES = ("cpu-parallel-task-assigner",)
# Only for a program with convolutions. The pass would put oneDNN's softmax and layer norm in place of ours.
_ONEDNN: tuple[Option, ...] = (("xla_cpu_experimental_onednn_custom_call", True),)
_ONEDNN_PASSES_OFF = ("onednn-ops-rewriter",)
# No atomic additions, and no choice of kernels by timing them.
_DETERMINISTIC_GPU: tuple[Option, ...] = (("xla_gpu_deterministic_ops", True),)
# The algebraic simplifier reorders `1 - p + 1e-8`, multiplies by reciprocals and cancels `log(exp(x))`.
# The expander would remove the barriers that keep long chains from being fused.
_CPU_PASSES_OFF: tuple[str, ...] = ("algsimp", "cse_barrier_expander")
_AFFECT_RESULTS = ("xla_allow_excess_precision", "xla_disable_hlo_passes", "xla_gpu_deterministic_ops")


@functools.cache
def uses_onednn() -> bool:
    """Whether our CPU programs hand their convolutions to oneDNN, which JAX's builds have from 0.12 on."""
    is_built = jax.__version_info__ >= (0, 12) and (sys.platform, os.uname().machine) == ("linux", "x86_64")
    return is_built and _ONEDNN[0][0] not in os.environ.get("XLA_FLAGS", "")


def for_platform(
    platform: str, deterministic: bool = False, on_one_core: bool = False, convolves: bool = False
) -> dict[str, bool | int | str]:
    """Those that this XLA knows and the user has not set. Passes that the user has turned off stay off, beside ours."""
    flags = os.environ.get("XLA_FLAGS", "")
    cpu = tuple((dict(_CPU) | dict(_ONE_CORE)).items()) if on_one_core else _CPU
    with_onednn = convolves and uses_onednn()
    cpu += _ONEDNN * with_onednn
    own = cpu if platform == "cpu" else _DETERMINISTIC_GPU if platform == "gpu" and deterministic else ()
    options = [each for each in _ANY_PLATFORM + own if each[0] not in flags]
    if platform == "cpu":
        theirs = re.findall(r"--xla_disable_hlo_passes=['\"]?([\w,-]+)", flags)
        passes = [*theirs, *_CPU_PASSES_OFF, *_SPLITTING_PASSES * on_one_core, *_ONEDNN_PASSES_OFF * with_onednn]
        options.append(("xla_disable_hlo_passes", ",".join(passes)))
    return dict(_accepted(*options))


@functools.cache
def _accepted(*options: Option) -> list[Option]:
    if _refusal(*options) is None:
        return list(options)
    refusals = {name: _refusal((name, value)) for name, value in options}
    for name in _AFFECT_RESULTS:
        if refusals.get(name):
            warnings.warn(
                f"The XLA of JAX {jax.__version__} refuses the option {name}, so compiled steps may give other numbers "
                f"than TensorFlow does. Install another version of JAX. XLA says: {refusals[name]}",
                RuntimeWarning,
                stacklevel=1,
            )
    return [each for each in options if refusals[each[0]] is None]


def _refusal(*options: Option) -> str | None:
    """XLA checks options only when it compiles. From the second run on, the empty program comes from the cache."""
    try:
        with signals_deferred():  # the first lowering imports MLIR's dialects, which cannot be imported twice
            jax.jit(lambda: (), compiler_options=dict(options)).lower().compile()
    except jax.errors.JaxRuntimeError as error:
        return str(error)
    return None
