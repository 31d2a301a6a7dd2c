"""`tf.linalg`, but for products, diagonals and bands."""

import re

from tfcompat._src.names.table import export

_LINALG = "tf.linalg python.ops.linalg.linalg python.ops.linalg.linalg_impl"
_OLD = "v1 python.ops.linalg_ops"

export(
    "ops.linalg.solving",
    """adjoint cholesky_solve det inv logdet lstsq lu_matrix_inverse lu_reconstruct lu_solve matrix_rank pinv slogdet
    solve trace triangular_solve tridiagonal_matmul tridiagonal_solve""",
    to=_LINALG,
)
export("ops.linalg.solving", "banded_triangular_solve", to="v2.linalg python.ops.linalg.linalg_impl")
export(
    "ops.linalg.solving",
    """cholesky_solve matrix_determinant=det matrix_inverse=inv matrix_solve=solve matrix_solve_ls=lstsq
    matrix_triangular_solve=triangular_solve""",
    to=_OLD,
)
export("ops.linalg.solving", "trace", to="v1 python.ops.math_ops")

export(
    "ops.linalg.decompositions",
    "cholesky eigh eigh_tridiagonal eigvalsh expm logm lu normalize qr sqrtm svd",
    to=_LINALG,
)
export("ops.linalg.decompositions", "cholesky qr svd self_adjoint_eig=eigh self_adjoint_eigvals=eigvalsh", to=_OLD)
export("ops.linalg.decompositions", "eig eigvals", to="v2 v2.linalg python.ops.linalg_ops")
export("ops.linalg.decompositions", "matrix_square_root=sqrtm", to="tf")
export("ops.linalg.decompositions", "matrix_exponential=expm", to="python.ops.linalg.linalg_impl")
export("ops.linalg.decompositions", "norm", to="v2 v2.linalg")
export("ops.linalg.decompositions", "norm=norm_v1", to=f"{_OLD} v1.linalg python.ops.linalg.linalg")
export("ops.linalg.decompositions", "norm_v2=norm", to="python.ops.linalg_ops")
export("ops.linalg.decompositions", "normalize", to="python.ops.nn_impl")
export("ops.math.matmul", "matmul tensordot", to="python.ops.linalg.linalg python.ops.linalg.linalg_impl")
export("ops.math.einsum", "einsum", to="python.ops.linalg.linalg python.ops.linalg.linalg_impl")

for _module, _kinds in {
    "base": ["", "Adjoint", "Composition", "Inversion"],
    "blocks": ["BlockDiag", "BlockLowerTriangular"],
    "circulant": ["Circulant", "Circulant2D", "Circulant3D"],
    "simple": ["Diag", "FullMatrix", "Identity", "LowerTriangular", "ScaledIdentity", "Zeros"],
    "patterned": ["Householder", "Permutation", "Toeplitz", "Tridiag"],
    "structured": ["Kronecker", "LowRankUpdate"],
}.items():
    for _kind in _kinds:
        _file = re.sub("(?=[A-Z])", "_", re.sub(r"^Scaled|\dD$", "", _kind)).lower()
        _private = f"python.ops.linalg.linalg python.ops.linalg.linear_operator{_file}"
        export(f"linear_operators.{_module}", f"LinearOperator{_kind}", to=f"tf.linalg {_private}")
export("linear_operators.composite", "make_composite_tensor", to="python.ops.linalg.linear_operator")
export("linear_operators.addition", "add_operators", to="python.ops.linalg.linear_operator_addition")
export(
    "ops.linalg.solving",
    "matrix_triangular_solve_with_broadcast=triangular_solve",
    to="python.ops.linalg.linear_operator_util",
)
export(
    "linear_operators.conjugate_gradient",
    "conjugate_gradient",
    to="tf.linalg.experimental python.ops.linalg.sparse.conjugate_gradient",
)
