"""`tf.distributions` and `contrib.distributions`."""

from tfcompat._src.names.table import export

_OWN = "python.ops.distributions"
_DISTRIBUTIONS = f"v1.distributions tf1.contrib.distributions {_OWN}.distributions"
export(
    "v1.distributions.base",
    "Distribution FULLY_REPARAMETERIZED NOT_REPARAMETERIZED ReparameterizationType",
    to=f"{_DISTRIBUTIONS} {_OWN}.distribution",
)
export("v1.distributions.base", "RegisterKL kl_divergence", to=f"{_DISTRIBUTIONS} {_OWN}.kullback_leibler")
for _module, _names in (
    ("continuous", "Beta Dirichlet Exponential Gamma Laplace Normal Uniform"),
    ("discrete", "Bernoulli Categorical Multinomial"),
):
    for _name in _names.split():
        export(f"v1.distributions.{_module}", _name, to=f"{_DISTRIBUTIONS} {_OWN}.{_name.lower()}")
export("v1.distributions.continuous", "StudentT", to=f"{_DISTRIBUTIONS} {_OWN}.student_t")
export("v1.distributions.discrete", "DirichletMultinomial", to=f"{_DISTRIBUTIONS} {_OWN}.dirichlet_multinomial")
export("v1.distributions.continuous", "MultivariateNormalDiag", to="tf1.contrib.distributions")
export("v1.distributions.discrete", "OneHotCategorical", to="tf1.contrib.distributions")
export(
    "v1.distributions.contrib",
    "ExpRelaxedOneHotCategorical Independent Logistic Mixture MultivariateNormalFullCovariance MultivariateNormalTriL "
    "RelaxedBernoulli RelaxedOneHotCategorical",
    to="tf1.contrib.distributions",
)
export("v1.contrib.functions", "fill_triangular percentile softplus_inverse", to="tf1.contrib.distributions")
