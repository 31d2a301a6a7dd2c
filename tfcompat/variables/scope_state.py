"""The current variable scope."""

import types
from typing import Any


def get_variable_scope() -> Any:
    return types.SimpleNamespace(use_resource=None)
