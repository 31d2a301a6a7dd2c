"""The assertions of `tf.test.TestCase` that compare tensors and arrays."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from absl.testing import absltest

from tfcompat._src.graph import context
from tfcompat._src.graph.conversion import is_tensor
from tfcompat._src.graph.tensor import EagerTensor, Tensor, TensorOperators
from tfcompat._src.ops.control_flow import py_func
from tfcompat._src.types import dtypes, nest
from tfcompat._src.types.shapes import TensorShape
from tfcompat._src.util import text

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from tfcompat._src.types.dtypes import DTypeLike


def _is_ragged(value: object) -> bool:
    return hasattr(value, "row_splits") and hasattr(value, "ragged_rank")


def _widened(array: np.ndarray) -> np.ndarray:
    """The array in a dtype that NumPy can compare: not bfloat16, float8, int4 or quantized."""
    dtype = dtypes.BY_NUMPY.get(array.dtype)
    if dtype is None or array.dtype.type.__module__ == "numpy" and not dtype.is_quantized:
        return array
    return array.view(dtype.numpy) if dtype.is_quantized else array.astype(np.float32)


def _as_bytes(array: np.ndarray) -> np.ndarray:
    encode = np.frompyfunc(lambda item: text.as_bytes(item) if isinstance(item, str) else item, 1, 1)
    return np.asarray(encode(array), dtype=object)


def _differences(wrong: np.ndarray | np.bool_, a: np.ndarray, b: np.ndarray) -> str:
    wrong = np.broadcast_to(wrong, a.shape)
    return (
        f"{wrong.sum()} of {wrong.size} elements differ, first at {np.argwhere(wrong)[:5].tolist()}: "
        f"{a[wrong][:5].tolist()} against {b[wrong][:5].tolist()} ({a.dtype} and {b.dtype})"
    )


def _also_in_functions(assertion: Callable[..., None]) -> Callable[..., None]:
    """While a function is traced its tensors have no values, so the assertion is made each time that it runs."""

    @functools.wraps(assertion)
    def check(self: ArrayAssertions, *args: object, **kwargs: object) -> None:
        if not context.inside_function():
            return assertion(self, *args, **kwargs)
        positions = [index for index, value in enumerate(args) if isinstance(value, TensorOperators)]

        def with_values(*values: object) -> None:
            known = dict(zip(positions, values))
            with context.eager_mode():
                assertion(self, *(known.get(index, value) for index, value in enumerate(args)), **kwargs)

        py_func.py_func(with_values, [args[index] for index in positions], [])

    return check


class ArrayAssertions(absltest.TestCase):
    """Assertions that take tensors, arrays and nested lists alike."""

    def evaluate(self, tensors: object) -> Any:
        raise NotImplementedError

    def _fail_with(self, problem: str, msg: object) -> None:
        self.fail(f"{problem} : {msg}" if msg else problem)

    def _GetNdArray(self, a: object) -> np.ndarray:
        if is_tensor(a) and not isinstance(a, EagerTensor):
            a = self.evaluate(a)
        try:
            return np.asarray(a)
        except ValueError:
            return np.array(a, dtype=object)

    def evaluate_if_both_tensors(self, a: object, b: object) -> tuple[object, object]:
        """Evaluates two tensors in one run, so that they see the same random numbers and state."""
        return self.evaluate((a, b)) if all(is_tensor(x) and not isinstance(x, EagerTensor) for x in (a, b)) else (a, b)

    def _arrays(self, a: object, b: object) -> tuple[np.ndarray, np.ndarray]:
        a, b = self.evaluate_if_both_tensors(a, b)
        return self._GetNdArray(a), self._GetNdArray(b)

    def _same_shape_arrays(self, a: object, b: object, msg: object) -> tuple[np.ndarray, np.ndarray]:
        a, b = self._arrays(a, b)
        if a.shape != b.shape:
            self._fail_with(
                f"Shape mismatch: expected {a.shape}, got {b.shape} with contents {nest.brief(b.tolist())}", msg
            )
        return _widened(a), _widened(b)

    def _as_lists(self, value: Any) -> object:
        value = self.evaluate(value) if is_tensor(value) else value
        if isinstance(value, list | tuple):
            return [self._as_lists(item) for item in value]
        if _is_ragged(value) or isinstance(value, np.ndarray):
            return self._as_lists(value.to_list() if _is_ragged(value) else value.tolist())
        return value.encode() if isinstance(value, str) else value

    def _assert_same_ragged_rank(self, a: object, b: object, msg: object) -> None:
        if not (isinstance(a, list | tuple) or isinstance(b, list | tuple)):
            self.assertEqual(getattr(a, "ragged_rank", 0), getattr(b, "ragged_rank", 0), msg)

    @_also_in_functions
    def assertAllEqual(self, a: object, b: object, msg: object = None) -> None:
        """The same shape and elements. NaN equals NaN, and text equals its UTF-8 bytes."""
        if _is_ragged(a) or _is_ragged(b):
            self.assertEqual(self._as_lists(a), self._as_lists(b), msg)
            self._assert_same_ragged_rank(a, b, msg)
            return
        a, b = self._same_shape_arrays(a, b, msg)
        if {a.dtype.kind, b.dtype.kind} <= set("SUO"):
            a, b = _as_bytes(a), _as_bytes(b)
        wrong = (a != b) & ((a == a) | (b == b))
        if np.any(wrong):
            self._fail_with(f"Arrays are not equal: {_differences(wrong, a, b)}", msg)

    @_also_in_functions
    def assertAllClose(self, a: object, b: object, rtol: float = 1e-6, atol: float = 1e-6, msg: object = None) -> None:
        """The same structure and shapes, with `|a - b| <= atol + rtol * |b|` throughout."""
        if _is_ragged(a) or _is_ragged(b):
            self._assert_same_ragged_rank(a, b, msg)
            a, b = self._as_lists(a), self._as_lists(b)
        self._assert_close(*self.evaluate_if_both_tensors(a, b), rtol, atol, "", msg)

    def _assert_close(self, a: Any, b: Any, rtol: float, atol: float, path: str, msg: object) -> None:
        a, b = (value._asdict() if hasattr(value, "_asdict") else value for value in (a, b))
        a, b = (vars(value) if dataclasses.is_dataclass(value) else value for value in (a, b))
        if isinstance(a, Mapping) != isinstance(b, Mapping):
            raise ValueError(f"Can't compare dict to non-dict, a{path} vs b{path}. {msg or ''}")
        if isinstance(a, Mapping):
            self.assertCountEqual(a, b, f"mismatched keys: a{path} has {list(a)}, b{path} has {list(b)}. {msg or ''}")
            steps = list(a)
        elif isinstance(a, list | tuple) and not (self._is_numeric_block(a) and self._is_numeric_block(b)):
            if len(a) != len(b):
                raise ValueError(f"Mismatching length: a{path} has {len(a)} items, but b{path} has {len(b)} items.")
            steps = list(range(len(a)))
        else:
            a, b = self._same_shape_arrays(a, b, msg)
            if "O" in (a.dtype.kind, b.dtype.kind):
                a, b = np.array(a.tolist()), np.array(b.tolist())
            with np.errstate(all="ignore"):
                wrong = ~np.isclose(a, b, rtol=rtol, atol=atol, equal_nan=True)
            if np.any(wrong):
                problem = f"Not equal to tolerance rtol={rtol}, atol={atol}. Mismatched value: a{path} is different"
                self._fail_with(f"{problem} from b{path}: {_differences(wrong, a, b)}", msg)
            return
        for step in steps:
            self._assert_close(a[step], b[step], rtol, atol, f"{path}[{step}]", msg)

    def _is_numeric_block(self, value: object) -> bool:
        if not isinstance(value, list | tuple):
            return True
        try:
            return np.asarray(value).dtype != object
        except (ValueError, TypeError, NotImplementedError):  # uneven rows, or symbolic tensors
            return False

    @_also_in_functions
    def assertAllCloseAccordingToType(
        self,
        a: object,
        b: object,
        rtol: float = 1e-6,
        atol: float = 1e-6,
        float_rtol: float = 1e-6,
        float_atol: float = 1e-6,
        half_rtol: float = 1e-3,
        half_atol: float = 1e-3,
        bfloat16_rtol: float = 1e-2,
        bfloat16_atol: float = 1e-2,
        msg: object = None,
    ) -> None:
        """`assertAllClose` with the loosest of the tolerances that apply to the two dtypes."""
        a, b = self._arrays(a, b)
        tolerances = {
            "float32": (float_rtol, float_atol),
            "complex64": (float_rtol, float_atol),
            "float16": (half_rtol, half_atol),
            "bfloat16": (bfloat16_rtol, bfloat16_atol),
        }
        for array in (a, b):
            relative, absolute = tolerances.get(array.dtype.name, (rtol, atol))
            rtol, atol = max(rtol, relative), max(atol, absolute)
        self.assertAllClose(a, b, rtol=rtol, atol=atol, msg=msg)

    @_also_in_functions
    def assertNotAllClose(
        self, a: object, b: object, rtol: float = 1e-6, atol: float = 1e-6, msg: object = None
    ) -> None:
        with self.assertRaises(AssertionError, msg=f"The two values are close at all elements. {msg or ''}"):
            self.assertAllClose(a, b, rtol, atol)

    @_also_in_functions
    def assertNotAllEqual(self, a: object, b: object, msg: object = None) -> None:
        with self.assertRaises(AssertionError, msg=f"The two values are equal at all elements. {msg or ''}"):
            self.assertAllEqual(a, b)

    def assertDictEqual(self, a: Mapping[Any, Any], b: Mapping[Any, Any], msg: object = None) -> None:
        """Also takes tensors and arrays as values."""
        try:
            super().assertDictEqual(a, b, msg)
        except (ValueError, TypeError):  # an array has no truth value
            self.assertSameElements(a.keys(), b.keys(), msg)
            for key in a:
                compare = self.assertDictEqual if isinstance(a[key], dict) else self.assertAllEqual
                compare(a[key], b[key], f"at key {key!r}")

    @_also_in_functions
    def assertNear(self, f1: float | Tensor, f2: float | Tensor, err: float, msg: object = None) -> None:
        """Two numbers are equal, or differ by at most `err`."""
        if not (f1 == f2 or abs(float(f1 - f2)) <= err):
            self._fail_with(f"{f1} != {f2} +/- {err}", msg)

    @_also_in_functions
    def assertArrayNear(
        self, farray1: Collection[ArrayLike], farray2: Collection[ArrayLike], err: float, msg: object = None
    ) -> None:
        self.assertEqual(len(farray1), len(farray2), msg)
        for first, second in zip(farray1, farray2):
            self.assertNear(float(np.asarray(first).item()), float(np.asarray(second).item()), err, msg)

    @_also_in_functions
    def assertNDArrayNear(self, ndarray1: np.ndarray, ndarray2: np.ndarray, err: float, msg: object = None) -> None:
        self.assertLess(np.linalg.norm(ndarray1 - ndarray2), err, msg)

    @_also_in_functions
    def assertAllGreater(self, a: object, comparison_target: object) -> None:
        a, target = self._arrays(a, comparison_target)
        self.assertGreater(np.min(a), target)

    @_also_in_functions
    def assertAllGreaterEqual(self, a: object, comparison_target: object) -> None:
        a, target = self._arrays(a, comparison_target)
        self.assertGreaterEqual(np.min(a), target)

    @_also_in_functions
    def assertAllLess(self, a: object, comparison_target: object) -> None:
        a, target = self._arrays(a, comparison_target)
        self.assertLess(np.max(a), target)

    @_also_in_functions
    def assertAllLessEqual(self, a: object, comparison_target: object) -> None:
        a, target = self._arrays(a, comparison_target)
        self.assertLessEqual(np.max(a), target)

    @_also_in_functions
    def assertAllInRange(
        self,
        target: object,
        lower_bound: float,
        upper_bound: float,
        open_lower_bound: bool = False,
        open_upper_bound: bool = False,
    ) -> None:
        """Every element lies between the bounds, which count as inside unless they are open. NaN is outside."""
        values = _widened(self._GetNdArray(target))
        if values.dtype.kind not in "iuf":
            self.fail(f"The value does not have an ordered numeric type: {values.dtype}")
        above = values > lower_bound if open_lower_bound else values >= lower_bound
        below = values < upper_bound if open_upper_bound else values <= upper_bound
        if len(outside := values[~(above & below)]):
            interval = f"{'[('[open_lower_bound]}{lower_bound}, {upper_bound}{'])'[open_upper_bound]}"
            self.fail(f"{len(outside)} element(s) are outside the range {interval}: {outside[:10]}")

    @_also_in_functions
    def assertAllInSet(self, target: object, expected_set: Iterable[object]) -> None:
        if len(strays := np.setdiff1d(self._GetNdArray(target), list(expected_set))):
            self.fail(f"{len(strays)} unique element(s) are not in the set {expected_set}: {strays}")

    @_also_in_functions
    def assertDTypeEqual(self, target: object, expected_dtype: DTypeLike) -> None:
        self.assertEqual(self._GetNdArray(target).dtype, expected_dtype)

    def assertShapeEqual(
        self, input_a: np.ndarray | np.generic | Tensor, input_b: np.ndarray | np.generic | Tensor, msg: object = None
    ) -> None:
        """The static shapes of two tensors or arrays are the same."""
        for value in (input_a, input_b):
            if not isinstance(value, np.ndarray | np.generic | Tensor):
                raise TypeError(f"Both inputs must be NumPy arrays, NumPy scalars or tensors, got {type(value)}.")
        self.assertEqual(TensorShape(input_a.shape).as_list(), TensorShape(input_b.shape).as_list(), msg)
