"""TensorFlow's API on JAX and XLA: `import tfcompat as tf`."""

from tfcompat.namespaces import importer as _importer

_importer.adopt_package()
