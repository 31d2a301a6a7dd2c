"""`contrib.opt`, `contrib.learn` and the tutorials' MNIST reader."""

from tfcompat._src.names.table import export

_LEARN = "tf1.contrib.learn.python.learn"
_PREPROCESSING = f"tf1.contrib.learn.preprocessing {_LEARN}.preprocessing"

export(
    "v1.contrib.scipy_optimizer",
    "ExternalOptimizerInterface ScipyOptimizerInterface",
    to="tf1.contrib.opt tf1.contrib.opt.python.training.external_optimizer",
)
export(
    "v1.contrib.optimizers",
    "LazyAdamOptimizer NadamOptimizer AdaMaxOptimizer AdamWOptimizer MomentumWOptimizer MovingAverageOptimizer "
    "DecoupledWeightDecayExtension extend_with_decoupled_weight_decay",
    to="tf1.contrib.opt",
)
export("v1.contrib.vocabulary", "VocabularyProcessor tokenizer", to=f"{_PREPROCESSING} {_LEARN}.preprocessing.text")
export(
    "v1.contrib.vocabulary",
    "CategoricalVocabulary",
    to=f"{_PREPROCESSING} {_LEARN}.preprocessing.categorical_vocabulary",
)
export(
    "v1.contrib.mnist",
    "read_data_sets load_mnist DataSet extract_images extract_labels dense_to_one_hot",
    to=f"{_LEARN}.datasets.mnist tf1.contrib.learn.datasets.mnist",
)
export("v1.contrib.mnist", "Datasets", to=f"{_LEARN}.datasets.base tf1.contrib.learn.datasets.base")
export("v1.contrib.mnist", "read_data_sets", to="tf1.examples.tutorials.mnist.input_data")
