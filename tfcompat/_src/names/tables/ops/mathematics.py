"""`tf.math`, `tf.bitwise` and the assertions of `tf.debugging`."""

from tfcompat._src.names.table import export

_MATH_OPS = "python.ops.math_ops"
_TOP = f"tf tf.math {_MATH_OPS}"
_TOP_IN_V1 = f"v1 tf.math {_MATH_OPS}"
_MATH_ONLY = f"tf.math {_MATH_OPS}"


def _suffixed(names: str, suffix: str) -> str:
    return " ".join(f"{name}={name}{suffix}" for name in names.split())


export(
    "ops.math.arithmetic",
    """abs acos acosh add add_n asin asinh atan atan2 atanh cos cosh divide equal exp floor greater greater_equal less
    less_equal logical_and logical_not logical_or maximum minimum multiply negative not_equal pow round scalar_mul
    sigmoid sign sin sinh sqrt square subtract tan tanh truediv""",
    to=_TOP,
)
export(
    "ops.math.arithmetic",
    """accumulate_n ceil expm1 floordiv floormod is_finite is_inf is_nan log log1p log_sigmoid logical_xor mod
    reciprocal rint rsqrt squared_difference""",
    to=_TOP_IN_V1,
)
export(
    "ops.math.arithmetic",
    "divide_no_nan multiply_no_nan nextafter polyval reciprocal_no_nan xdivy xlog1py xlogy",
    to=_MATH_ONLY,
)
export("ops.math.arithmetic", "realdiv truncatediv truncatemod", to=f"tf {_MATH_OPS}")
export("ops.math.arithmetic", "div div_no_nan=divide_no_nan floor_div", to=f"v1 {_MATH_OPS}")
export("ops.math.arithmetic", "scalar_mul_v2=scalar_mul", to=_MATH_OPS)
export("ops.math.arithmetic", "is_finite is_inf is_nan", to="v1.debugging")
export("ops.math.arithmetic", "sigmoid tanh", to="tf.nn python.ops.nn")
export(
    "ops.math.arithmetic",
    "bitwise_and bitwise_or bitwise_xor invert left_shift right_shift",
    to="tf.bitwise python.ops.bitwise_ops",
)

export("ops.math.casting", "cast complex saturate_cast", to=f"tf tf.dtypes {_MATH_OPS}")
export("ops.math.casting", "angle conj imag real", to=_TOP_IN_V1)
export(
    "ops.math.casting",
    "to_bfloat16 to_complex64 to_complex128 to_double to_float to_int32 to_int64",
    to=f"v1 {_MATH_OPS}",
)

export("ops.math.ranges", "range linspace", to=f"tf {_MATH_OPS}")
export("ops.math.ranges", "lin_space=linspace", to="v1")
export("ops.math.ranges", "linspace_nd=linspace", to=_MATH_OPS)
export("ops.math.ranges", "histogram_fixed_width histogram_fixed_width_bins", to="tf python.ops.histogram_ops")

_REDUCTIONS = "reduce_all reduce_any reduce_logsumexp reduce_max reduce_mean reduce_min reduce_prod reduce_sum"
_CHANGED_IN_V2 = "argmax argmin count_nonzero"
export("ops.math.reductions", _REDUCTIONS, to=f"v2 v2.math {_MATH_OPS}")
export("ops.math.reductions", _suffixed(f"{_REDUCTIONS} {_CHANGED_IN_V2}", "_v1"), to="v1 v1.math")
export("ops.math.reductions", " ".join(f"{name}_v1" for name in _REDUCTIONS.split()), to=_MATH_OPS)
export("ops.math.reductions", _suffixed(_CHANGED_IN_V2, "_v1"), to=_MATH_OPS)
export("ops.math.reductions", "argmax_v2=argmax argmin_v2=argmin count_nonzero_v2=count_nonzero", to=_MATH_OPS)
export("ops.math.reductions", "argmax argmin", to="v2 v2.math")
export("ops.math.reductions", "count_nonzero", to="v2.math")
export("ops.math.reductions", "arg_max arg_min", to="v1")
export("ops.math.reductions", "cumsum", to=_TOP)
export("ops.math.reductions", "cumprod", to=_TOP_IN_V1)
export("ops.math.reductions", "cumulative_logsumexp reduce_euclidean_norm reduce_std reduce_variance", to=_MATH_ONLY)
export("ops.math.kernels.reductions", "reduced_shape", to=_MATH_OPS)

export("ops.math.matmul", "matmul tensordot", to=f"tf tf.linalg {_MATH_OPS}")
export("ops.math.einsum", "einsum", to="tf tf.linalg python.ops.special_math_ops")
export("ops.math.matmul", "matvec", to=f"tf.linalg {_MATH_OPS}")
export("ops.math.matmul", "cross", to="v1 tf.linalg")
export("ops.math.matmul", "sparse_matmul", to=f"v1 {_MATH_OPS}")

export("ops.math.clipping", "clip_by_global_norm clip_by_norm clip_by_value", to="tf python.ops.clip_ops")
export("ops.math.clipping", "clip_by_average_norm global_norm", to="v1 python.ops.clip_ops")
export("ops.math.clipping", "global_norm", to="tf.linalg")

_ASSERTS_ON_TOP = "assert_equal assert_greater assert_less assert_rank"
_ASSERTS = f"""{_ASSERTS_ON_TOP} assert_greater_equal assert_integer assert_less_equal assert_near assert_negative
    assert_non_negative assert_non_positive assert_none_equal assert_positive assert_rank_at_least assert_rank_in
    assert_scalar assert_type"""
export(
    "ops.debugging.asserts", "Assert", to="tf tf.debugging python.ops.control_flow_assert python.ops.control_flow_ops"
)
export("ops.debugging.asserts", _ASSERTS, to="v1 v1.debugging python.ops.check_ops")
export("ops.debugging.asserts", " ".join(f"{name}_v2" for name in _ASSERTS.split()), to="python.ops.check_ops")
export("ops.debugging.asserts", _suffixed(f"{_ASSERTS} assert_all_finite", "_v2"), to="v2.debugging")
export("ops.debugging.asserts", _suffixed(_ASSERTS_ON_TOP, "_v2"), to="v2")
export(
    "ops.debugging.asserts",
    "assert_proper_iterable assert_same_float_dtype is_numeric_tensor",
    to="v1 tf.debugging python.ops.check_ops",
)
export(
    "ops.debugging.asserts",
    "is_non_decreasing is_strictly_increasing",
    to="v1 tf.math v1.debugging python.ops.check_ops",
)
export("ops.debugging.asserts", "check_numerics", to="v1 tf.debugging")
export("ops.debugging.asserts", "assert_all_finite", to="v1.debugging")
export(
    "ops.debugging.asserts",
    "add_check_numerics_ops verify_tensor_all_finite=assert_all_finite",
    to="v1 python.ops.numerics",
)
export("ops.debugging.asserts", "verify_tensor_all_finite_v2=assert_all_finite_v2", to="python.ops.numerics")

export("ops.math.special", "betainc digamma erf erfc igamma igammac lgamma polygamma zeta", to=_TOP_IN_V1)
export("ops.math.special", "erfcinv erfinv ndtri", to=_MATH_ONLY)
export("ops.math.special", "lbeta", to="v1 tf.math python.ops.special_math_ops")
export("ops.math.special", "bessel_i0 bessel_i0e bessel_i1 bessel_i1e", to=_MATH_ONLY)
export(
    "ops.math.special",
    """bessel_i0 bessel_i0e bessel_i1 bessel_i1e bessel_j0 bessel_j1 bessel_k0 bessel_k0e bessel_k1 bessel_k1e bessel_y0
    bessel_y1 dawsn expint fresnel_cos fresnel_sin spence""",
    to="tf.math.special python.ops.special_math_ops",
)
export("ops.debugging.shape_asserts", "assert_shapes", to="v1.debugging python.ops.check_ops")
export("ops.debugging.shape_asserts", "assert_shapes=assert_shapes_v2", to="v2.debugging")
export("ops.debugging.shape_asserts", "assert_shapes_v2", to="python.ops.check_ops")
export("ops.nn.confusion_matrix", "confusion_matrix", to="v2.math python.ops.confusion_matrix")
export("ops.nn.confusion_matrix", "confusion_matrix=confusion_matrix_v1", to="v1 v1.math")
export("ops.nn.confusion_matrix", "confusion_matrix_v1 remove_squeezable_dimensions", to="python.ops.confusion_matrix")
export("ops.math.operators", "tensor_equals tensor_not_equals", to=_MATH_OPS)
export("ops.math.ranges", "sobol_sample", to="tf.math python.ops.math_ops")
