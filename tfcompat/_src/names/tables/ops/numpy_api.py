"""`tf.experimental.numpy`."""

from tfcompat._src.names.table import export

_PRIVATE = "python.ops.numpy_ops"
_PUBLIC = f"v2.experimental.numpy {_PRIVATE}"
_ARRAY, _MATH = f"{_PUBLIC} {_PRIVATE}.np_array_ops", f"{_PUBLIC} {_PRIVATE}.np_math_ops"
_BOTH = f"{_ARRAY} {_PRIVATE}.np_math_ops"

export(
    "numpy",
    """bool_ complex128 complex64 complex_=complex128 float16 float32 float64 float_=float64 iinfo inexact int16 int32
    int64 int8 int_ issubdtype object_ string_=bytes_ uint16 uint32 uint64 uint8 unicode_=str_""",
    to=f"{_PUBLIC} {_PRIVATE}.np_dtypes",
    foreign=True,
)
export("numpy", "e inf newaxis pi", to=_BOTH, foreign=True)
export("graph.tensor", "ndarray=Tensor", to=f"{_PUBLIC} {_PRIVATE}.np_arrays")
export("ops.numpy_api.promotion", "finfo promote_types result_type", to=f"{_PUBLIC} {_PRIVATE}.np_utils")
export("ops.numpy_api.promotion", "asanyarray=asarray asarray", to=_ARRAY)
export(
    "ops.numpy_api.promotion",
    """_result_type=result_type default_float_type is_allow_float64 is_prefer_float32 set_allow_float64
    set_prefer_float32""",
    to=f"{_PRIVATE}.np_dtypes",
)
export(
    "ops.numpy_api.creation",
    """arange array ascontiguousarray copy diag diag_indices diagflat diagonal empty=zeros empty_like=zeros_like eye
    full full_like geomspace identity linspace logspace meshgrid ones ones_like tri tril triu vander zeros
    zeros_like""",
    to=_BOTH,
)
export(
    "ops.numpy_api.elementwise",
    """abs=absolute absolute add angle arccos arccosh arcsin arcsinh arctan arctan2 arctanh around bitwise_and
    bitwise_not bitwise_or bitwise_xor cbrt ceil clip conj=conjugate conjugate cos cosh deg2rad divide=true_divide
    divmod equal exp exp2 expm1 fabs=absolute fix float_power=power floor floor_divide gcd greater greater_equal
    heaviside hypot imag isclose iscomplex iscomplexobj isfinite isinf isnan isneginf isposinf isreal isrealobj lcm less
    less_equal log log10 log1p log2 logaddexp logaddexp2 logical_and logical_not logical_or logical_xor maximum minimum
    mod multiply negative nextafter not_equal polyval positive power rad2deg real reciprocal remainder=mod round=around
    sign signbit sin sinc sinh sqrt square subtract tan tanh true_divide""",
    to=_BOTH,
)
export(
    "ops.numpy_api.shaping",
    """append atleast_1d atleast_2d atleast_3d broadcast_arrays broadcast_to concatenate dsplit dstack expand_dims
    flatten flip fliplr flipud hsplit hstack isscalar moveaxis ndim pad ravel repeat reshape roll rot90 shape size split
    squeeze stack swapaxes tile transpose vsplit vstack""",
    to=_BOTH,
)
export(
    "ops.numpy_api.reductions",
    """all allclose amax amin any argmax argmin argsort array_equal average count_nonzero cumprod cumsum diff max mean
    min nanmean nanprod nansum prod ptp sort std sum trace var""",
    to=_BOTH,
)
export("ops.numpy_api.products", "cross dot einsum inner kron matmul outer tensordot vdot", to=_MATH)
export("ops.numpy_api.indexing", "compress ix_ nonzero select take take_along_axis where", to=_ARRAY)
export(
    "ops.numpy_api.random",
    "poisson rand randint randn random seed standard_normal uniform",
    to=f"v2.experimental.numpy.random {_PRIVATE}.np_random",
)
export("ops.numpy_api.behavior", "experimental_enable_numpy_behavior", to="v2.experimental.numpy")
export("ops.numpy_api.behavior", "enable_numpy_behavior=experimental_enable_numpy_behavior", to=f"{_PRIVATE}.np_config")
export("ops.numpy_api.behavior", "enable_numpy_methods_on_tensor", to=f"{_PRIVATE}.np_math_ops")
export("ops.numpy_api.behavior", "enable_numpy_style_slicing set_dtype_conversion_mode", to="python.framework.ops")
