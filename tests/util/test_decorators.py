"""The Python helpers that libraries borrow."""

import functools

from tfcompat._src.util import decorators


def test_introspection_sees_through_decorators():
    def target(a, b=1, c=2):
        return a + b + c

    wrapper = decorators.make_decorator(target, lambda *args: target(*args), "named")
    records, inner = decorators.unwrap(wrapper)
    assert (inner, records[0].decorator_name, wrapper.__name__) == (target, "named", "target")
    assert decorators.getargspec(wrapper) == (["a", "b", "c"], None, None, (1, 2))
    assert decorators.fn_args(functools.partial(target, 0, c=0)) == ("b",)


def test_a_deprecated_argument_warns_once_and_only_when_given(caplog):
    @decorators.deprecated_args(None, "Use axis.", "dim")
    def total(x, dim=None):
        return x

    assert total(1) == 1 and not caplog.records
    assert total(1, 0) == total(1, dim=0) == 1
    assert [record.getMessage().endswith("Use axis.") for record in caplog.records] == [True]
