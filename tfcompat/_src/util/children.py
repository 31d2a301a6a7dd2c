"""What a Python that tfcompat itself starts must have in its environment."""

from collections.abc import Callable

from tfcompat._src.util.slots import Slot

# The variables under which `import tensorflow` gives there what it gives here. `install()` fills it.
variables: Slot[Callable[[], dict[str, str]]] = Slot("children.variables", default=dict)
