"""Few annotations are `Any`, or a name for it."""

import pytest

from tools import annotations

COUNTS = annotations.shares()


@pytest.mark.parametrize(("folder", "most"), [("", 0.15), ("graph", 0.05), ("runtime", 0.05)])
def test_share_of_any(folder, most):
    vague, total = annotations.share_of(COUNTS, folder)
    assert vague / total <= most
