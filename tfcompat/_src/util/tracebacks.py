"""The switch that tells Keras whether to shorten tracebacks. tfcompat's own frames are always shown."""

_filtering = [True]


def is_traceback_filtering_enabled() -> bool:
    """Whether Keras hides its own frames in a traceback and names the failed layer's arguments. It does at first."""
    return _filtering[0]


def enable_traceback_filtering() -> None:
    """Has Keras hide its own frames in a traceback."""
    _filtering[0] = True


def disable_traceback_filtering() -> None:
    """Has Keras show whole tracebacks."""
    _filtering[0] = False
