"""Decides whether work runs on an accelerator, from what it is and where its values are.

A value on an accelerator stays there, and draws the work on it. Work on host values goes there if it is heavy or keeps
coming back. A variable's ops run where it lives, and input pipelines on the host. For the host, `tiers` then chooses
between NumPy and XLA.
"""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import ParamSpec, TypeVar

import jax

from tfcompat._src.graph import tensor as tensors
from tfcompat._src.graph.binding import Binding
from tfcompat._src.graph.context import state
from tfcompat._src.graph.tensor import DEFAULT_DEVICE, EagerTensor, Tensor
from tfcompat._src.graph.tensor_lists import StackedList
from tfcompat._src.runtime import tiers
from tfcompat._src.runtime.compile.kernel_calls import Value
from tfcompat._src.runtime.compile.steps import Routine, Step, with_bodies
from tfcompat._src.runtime.devices import backend, transfers, unread_checks
from tfcompat._src.types.cell import Cell
from tfcompat._src.types.device_spec import DeviceSpecV2

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_LEAST_WORK = 256  # less, on host values, is arithmetic on shapes, rates and counters
_RUNS_ON_HOST = 2  # of light work on host values, whose shapes may never come back


def is_accelerated() -> bool:
    """Whether work that is done now goes to an accelerator, if it goes to XLA."""
    return backend.is_accelerator(backend.current_device())


def any_on_accelerator(values: Iterable[Value | None]) -> bool:
    held = (v.value if type(v) is Cell else v.buffer if type(v) is StackedList else v for v in values)
    return any(map(transfers.is_on_accelerator, held))


def device_of_op(binding: Binding, values: Sequence[Value]) -> str:
    """The name of the device for one op: that of its variable, or else of the open `tf.device` block."""
    cell = values[binding.cells[0]] if binding.cells else None
    return cell.device if type(cell) is Cell else state.device


def runs_before_op_moves(binding: Binding, values: Sequence[Value | None], work: int) -> int | None:
    """How often these shapes run on the host before the op goes to the accelerator. None leaves that to `tiers`."""
    if any_on_accelerator(values) or (binding.writes and unread_checks.of_thread()):
        runs = 0
    elif work < _LEAST_WORK or not any(d.is_floating or d.is_complex for d in binding.in_dtypes + binding.out_dtypes):
        return None
    elif binding.op.picks:  # a batch is cut from the user's array before it goes up
        return None
    else:
        runs = 0 if binding.op.cost is not None and work >= tiers.SMALL_STEP else _RUNS_ON_HOST
    return runs if is_accelerated() else None


def compiles_at_once(steps: Sequence[Step], inputs: Sequence[Value], cells: Sequence[Value]) -> bool:
    """Whether steps become a program for new shapes too. Going op by op there would cost a compile for each op."""
    if any_on_accelerator([*inputs, *cells]) or (unread_checks.of_thread() and any(step.writes for step in steps)):
        return is_accelerated()
    is_initializer = any(type(cell) is Cell and not cell.initialized for cell in cells)
    has_products = any(step.calls and step.calls.op.cost for step in with_bodies(steps))
    return has_products and not is_initializer and is_accelerated()


def must_wait_for_checks(binding: Binding) -> bool:
    """Whether an op on the host leaves a mark, which it must not after a failed check. Taking input leaves none."""
    op = binding.op
    return bool(binding.writes or op.calls_python or (op.has_effects and op.host and not binding.out_dtypes))


def keep_host_tables_there(routine: Routine) -> None:
    """Places on the CPU the steps that use a variable which lives there, or take a part of such a value."""
    read_there: dict[int, str] = {}
    for step in routine.steps:
        for body in step.bodies:
            keep_host_tables_there(body)
        if step.calls is None or step.bodies:
            continue
        binding = step.calls.binding
        for position in binding.cells[:1] or (0,) * binding.op.picks:
            slot = step.inputs[position]
            if name := read_there.get(slot) or _cpu_of(routine, slot):
                step.device = name
                read_there |= dict.fromkeys(step.outputs if binding.op.only_moves else (), name)


def _cpu_of(routine: Routine, slot: int) -> str:
    """The CPU that the variable or constant in a slot was placed on, or the empty string."""
    tensor: Tensor | None = routine.tensors.get(slot)
    while tensor is not None and type(tensor) is not EagerTensor:
        if (variable := tensor.traced_for and tensor.traced_for()) is not None:
            return _if_cpu(variable.device)
        if tensor.captured is None and not tensor.op.binding.op.aliases:
            is_held = tensor.op.type == "Const" or tensor.op.binding.op.is_variable
            return _if_cpu(tensor.device) if is_held else ""
        tensor = tensor.op.inputs[0] if tensor.captured is None else tensor.captured
    return "" if tensor is None else _if_cpu(vars(tensor).get("device", ""))


def _if_cpu(name: str) -> str:
    return name if DeviceSpecV2.from_string(name).device_type == "CPU" else ""


def in_pipeline(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """`function` as a part of an input pipeline, which sees no accelerator."""
    if not backend.may_accelerate:
        return function

    @functools.wraps(function)
    def on_host(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        before, state.in_pipeline = state.in_pipeline, True
        try:
            return function(*args, **kwargs)
        finally:
            state.in_pipeline = before

    return on_host


def _device_of_value(value: Value | None) -> str:
    if type(value) is Cell:
        return value.device or _device_of_value(None)
    if value is None:  # named without starting JAX
        in_use = backend.positions()
        return f"{backend.TASK}/device:{backend.physical_kinds()[in_use[0]]}:0" if in_use else DEFAULT_DEVICE
    if isinstance(value, jax.Array) and transfers.is_on_accelerator(value):
        return backend.name_of(value.addressable_shards[0].device)
    return DEFAULT_DEVICE


if backend.may_accelerate:
    tensors.device_of_value.fill(_device_of_value)
