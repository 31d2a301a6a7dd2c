"""Second names for attributes: the private ones of TensorFlow's that published code uses."""

import operator


def alias(path: str) -> property:
    """A property that reads and sets the attribute at a dotted path."""
    holder, _, name = path.rpartition(".")
    return property(
        operator.attrgetter(path),
        lambda self, value: setattr(operator.attrgetter(holder)(self) if holder else self, name, value),
    )
