"""`tfcompat.install()`."""

from tfcompat.namespaces import importer


def install(tf: int = 2) -> None:
    """Makes `import tensorflow` give tfcompat in this process: TensorFlow 2.21's API, or 1.15's with `tf=1`."""
    if tf not in (1, 2):
        raise ValueError(f"tf must be 1 (TensorFlow 1.15) or 2 (TensorFlow 2.21), got {tf!r}.")
    importer.serve_tensorflow(tf)
