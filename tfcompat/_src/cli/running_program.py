"""What the running program's own files say about the Keras that it was written for."""

from tfcompat._src.keras_bridge import selection

selection.keras_of_program.fill(lambda: None)
