"""Gives stored While nodes the two leading variables that TensorFlow's gradient of a loop relies on.

It takes the first for a count of iterations and the second for their limit, without checking.
"""

from typing import Any

import numpy as np

from tfcompat.core import dtypes, tensor_proto
from tfcompat.kernels.functional import LOOP_OPS
from tfcompat.protos import messages

MARK = "_num_original_outputs"  # TensorFlow sets it on the loops that it makes
ADDED = 2
_COUNTER, _LIMIT = "added_loop_counter", "added_maximum_iterations"


def add_counters(library: Any) -> None:
    functions = {function.signature.name: function for function in library.function}
    extended: set[str] = set()
    for function in library.function:
        loops = [node for node in function.node_def if node.op in LOOP_OPS and MARK not in node.attr]
        _shift_outputs(function, {node.name for node in loops})
        for node in loops:
            _extend_node(function, node)
            for role, extend in (("cond", _extend_arguments), ("body", _extend_body)):
                if (name := node.attr[role].func.name) not in extended:
                    extended.add(name)
                    extend(functions[name])


def _shift_outputs(function: Any, loops: set[str]) -> None:
    def shifted(text: str) -> str:
        name, _, index = text.partition(":output:")
        return f"{name}:output:{int(index) + ADDED}" if name in loops else text

    for node in function.node_def if loops else ():
        node.input[:] = map(shifted, list(node.input))
    function.ret.update({name: shifted(text) for name, text in function.ret.items()})


def _constant(function: Any, name: str, value: int) -> str:
    node = function.node_def.add(name=name, op="Const")
    node.attr["dtype"].type = messages.DT_INT32
    node.attr["value"].tensor.CopyFrom(tensor_proto.to_proto(np.array(value, np.int32), dtypes.int32))
    return f"{name}:output:0"


def _prepend_scalars(attrs: Any, name: str) -> None:
    for _ in range(ADDED if name in attrs and attrs[name].list.shape else 0):
        attrs[name].list.shape.insert(0, messages.TensorShapeProto())


def _extend_node(function: Any, node: Any) -> None:
    firsts = [_constant(function, f"{node.name}/{name}", value) for name, value in ((_COUNTER, 0), (_LIMIT, -1))]
    node.input[:] = [*firsts, *node.input]
    types = node.attr["T"].list.type
    types[:] = [*[messages.DT_INT32] * ADDED, *types]
    node.attr[MARK].i = len(types)
    _prepend_scalars(node.attr, "output_shapes")
    _prepend_scalars(node.attr, "_output_shapes")


def _extend_arguments(function: Any) -> None:
    arguments = function.signature.input_arg
    for index in sorted(function.arg_attr, reverse=True):
        function.arg_attr[index + ADDED].CopyFrom(function.arg_attr[index])
        del function.arg_attr[index]
    for index, name in enumerate((_COUNTER, _LIMIT)):
        arguments.insert(index, messages.OpDef.ArgDef(name=name, type=messages.DT_INT32))
        function.arg_attr[index].attr["_output_shapes"].list.shape.add()
    _prepend_scalars(function.attr, "_input_shapes")


def _extend_body(function: Any) -> None:
    _extend_arguments(function)
    step = _constant(function, f"{_COUNTER}/step", 1)
    function.node_def.add(name=f"{_COUNTER}/next", op="AddV2", input=[_COUNTER, step]).attr[
        "T"
    ].type = messages.DT_INT32
    for index, (name, source) in enumerate(((_COUNTER, f"{_COUNTER}/next:z:0"), (_LIMIT, _LIMIT))):
        function.signature.output_arg.insert(index, messages.OpDef.ArgDef(name=f"{name}_out", type=messages.DT_INT32))
        function.ret[f"{name}_out"] = source
