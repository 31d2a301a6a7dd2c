"""`tensorflow.python.framework.test_ops`: ops with a signature and no kernel, for tests of graph construction.

They are registered when this module is imported.
"""

import sys
from typing import Any

from tfcompat.core import errors
from tfcompat.core.registry import Op, op

# Published in place of a lazy namespace, since tests import it only for the registration.
MODULE = sys.modules[__name__]


def _no_kernel(*_: Any) -> None:
    raise errors.InvalidArgumentError(
        None, None, "No OpKernel was registered to support this op: it is for graphs only."
    )


def _declare(name: str, signature: str, attrs: str = "") -> Op:
    inputs, _, outputs = signature.partition("->")
    return op(name=name, inputs=inputs, outputs=outputs, attrs=attrs, host=True)(_no_kernel)


none = _declare("None", "")
a = _declare("A", "-> out: float32")
b = _declare("B", "-> out: float32")
copy_op = _declare("CopyOp", "a: T -> b: T")
int_input = _declare("IntInput", "a: int32")
int_output = _declare("IntOutput", "-> a: int32")
int64_output = _declare("Int64Output", "-> out: int64")
float_input = _declare("FloatInput", "a: float32")
float_output = _declare("FloatOutput", "-> a: float32")
int_input_int_output = _declare("IntInputIntOutput", "a: int32 -> b: int32")
int_input_float_input = _declare("IntInputFloatInput", "a: int32, b: float32")
int_output_float_output = _declare("IntOutputFloatOutput", "-> a: int32, b: float32")
two_int_outputs = _declare("TwoIntOutputs", "-> a: int32, b: int32")
two_float_inputs = _declare("TwoFloatInputs", "a: float32, b: float32")
two_float_outputs = _declare("TwoFloatOutputs", "-> a: float32, b: float32")
two_float_inputs_int_output = _declare("TwoFloatInputsIntOutput", "a: float32, b: float32 -> c: int32")
two_float_inputs_float_output = _declare("TwoFloatInputsFloatOutput", "a: float32, b: float32 -> c: float32")
five_float_outputs = _declare("FiveFloatOutputs", "-> a: float32, b: float32, c: float32, d: float32, e: float32")
ref_output_float_output = _declare("RefOutputFloatOutput", "-> a: Ref(float32), b: float32")
ref_input_float_input = _declare("RefInputFloatInput", "a: Ref(float32), b: float32")
ref_input_float_input_int_output = _declare("RefInputFloatInputIntOutput", "a: Ref(float32), b: float32 -> c: int32")
list_input = _declare("ListInput", "a: N * T")
list_output = _declare("ListOutput", "-> a: T", "T: list(type)")
op_with_default_attr = _declare("OpWithDefaultAttr", "-> a: int32", "default_float: float = 123.0")
op_with_future_default_attr = _declare("OpWithFutureDefaultAttr", "")
