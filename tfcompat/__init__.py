"""TensorFlow's API on JAX and XLA: `import tfcompat as tf`."""

from tfcompat._src.process import isolation as _isolation

_isolation.isolate_if_started_as_a_program()

from tfcompat._src.names import importer as _importer  # noqa: E402
from tfcompat._src.process import jax_settings as _jax_settings  # noqa: E402

_jax_settings.dispatch_inline_once_imported()
_jax_settings.free_cores_after_blas()
_importer.adopt_package()
