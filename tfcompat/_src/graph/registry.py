"""The one registry of ops, keyed by TensorFlow's op names. docs/adding-an-op.md shows how to use it."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.graph import dispatch, op_table
from tfcompat._src.graph.op_table import find
from tfcompat._src.graph.signature import REQUIRED, Attr, kind_of_annotation, parse_args, parse_attrs, with_default
from tfcompat._src.types import dtypes

if TYPE_CHECKING:
    from tfcompat._src.types.arrays import Dims

Function = Callable[..., Any]


class Op:
    """An op's signature, kernel, shape rule and gradient. Calling it applies the op.

    Args:
      inputs, outputs: TensorFlow's names and types, as `values: N * T, axis: Tidx`.
      attrs: the allowed dtypes, and attributes that the kernel does not take. Its keyword-only parameters
        are attributes too.
      shape: the shape rule. It takes the inputs (with `.dims` and `.dtype`) and any attributes by keyword,
        returns dims (a flat list of them unless there is one output) and raises ValueError on bad input.
        It runs before every kernel, so a kernel need not check again.
      static: inputs that decide shapes. The kernel always gets these as NumPy arrays.
      known: inputs that the kernel gets as NumPy arrays when their value is known at compile time.
      writes: the resource or Ref inputs that the kernel writes.
      host: the kernel takes NumPy arrays and runs between XLA programs (strings, files, data-dependent shapes).
      stateful: the op has effects: it is never folded, and runs in a function even if unused.
      state: makes a Cell from the attributes that it names. Each node has its own; the kernel gets it first.
      creates: the kernel, `(store, node_name, **attrs)`, runs once a session and returns a resource.
      exact: NumPy gets half-precision inputs as they are (to move or reinterpret them), not as float32.
      shape_only: the kernel looks at nothing but its inputs' shapes, and returns NumPy arrays.
      every_attr: the kernel takes all the attributes, as `**attrs`.
      cost: like the shape rule, but returns the work in element operations, if far above the sizes.
      weight: how many times as long as an addition NumPy takes for an element, if XLA is much quicker.

    Traits tell the executor what the op is like. An op that leaves one out is still run correctly.
      calls_python: the kernel calls the user's Python function. Such an op is `slow`, and never pure.
      slow: the kernel stays outside the interpreter's lock for long enough that threads pay.
      stand_in: its result only stands for a value that comes from elsewhere, so it is never folded.
      is_variable: it `creates` a variable.
      only_moves: it passes values on and computes nothing: they stay on their device, and nothing is compiled.
      forwards: its outputs are its inputs, so a plan needs no step for it. Implies `only_moves`.
      aliases: as in TensorFlow, its output shares a reference variable's buffer. Implies `forwards`.
      reshapes: it gives its first input's elements in their order, under another shape.
      picks: it takes a part of its first input, which may be far larger than the result.
      elementwise: each element of the result comes from those at its place, and no value makes it fail, unless it
        also `fails_on_integers`. `tf.data` may then run it on a whole batch.
      multiplies: it is a matrix product.
      one_pass: NumPy does it as fast as memory or XLA allows, so that by itself it gains nothing from a compile.
      convolves: it is a convolution or its gradient, for which a CPU has a library.
      lapack: it factors or solves with matrices, where threads pay only for large ones.
      monotonic: it never falls as its input rises, so that, as in TensorFlow, an `argmax` may look past it.
      passes_nan: `enable_check_numerics` skips it, so that an infinity that is meant, such as a mask's, gets through.
      tensor_float_32: as in TensorFlow, a GPU may round its float32 factors to 10 bits. Other ops keep all of them.

    Attributes:
      has_effects: it must run even if nothing uses its results.
      is_stateful: it has effects, or reads or makes a resource.
      stages: for an op that resamples images, gives the unregistered ops that do its work for a dtype and dims.
        The first runs on the host, and gives arrays whose shapes follow from the result's, so that the others compile
        once for images of any size. Each takes the first results that are left, and only the last one computes.
        They may ask for the attributes that `execute/staged_resampling.py` sets.
      with_filler: for a decoder, an unregistered op like it, which may give RGB pixels a fourth byte of any value.
      for_any_offset: takes its eager inputs and attributes, and gives its result by ops that compile once whatever the
        values of its `known` inputs, or None if it cannot.
      is_pure: its inputs and attributes alone give its results, so it may run early, twice or never.
    """

    def __init__(
        self,
        kernel: Function,
        *,
        name: str | None = None,
        inputs: str = "",
        outputs: str = "",
        attrs: str = "",
        shape: Function | None = None,
        static: str = "",
        known: str = "",
        writes: str = "",
        host: bool = False,
        stateful: bool = False,
        state: Function | None = None,
        creates: bool = False,
        exact: bool = False,
        shape_only: bool = False,
        every_attr: bool = False,
        cost: Function | None = None,
        weight: int = 1,
        calls_python: bool = False,
        slow: bool = False,
        stand_in: bool = False,
        is_variable: bool = False,
        only_moves: bool = False,
        forwards: bool = False,
        aliases: bool = False,
        reshapes: bool = False,
        picks: bool = False,
        elementwise: bool = False,
        fails_on_integers: bool = False,
        multiplies: bool = False,
        one_pass: bool = False,
        convolves: bool = False,
        lapack: bool = False,
        monotonic: bool = False,
        passes_nan: bool = False,
        tensor_float_32: bool = False,
    ) -> None:
        self.name = self.__name__ = name or kernel.__name__
        self.__doc__ = kernel.__doc__ or f"{self.name}({inputs}) -> ({outputs})"
        self.attrs = parse_attrs(attrs)
        self.kernel_attr_names = _keyword_names(kernel)
        self.inputs, self.outputs = parse_args(inputs, self.attrs), parse_args(outputs, self.attrs)
        self._add_keyword_attrs(kernel)
        if every_attr:
            self.kernel_attr_names = tuple(self.attrs)
        self.shape, self.cost, self.weight, self.state = shape, cost, weight, state
        self.rule_attr_names = self.attrs_taken_by(shape) if shape else ()
        self.static, self.known, self.writes = (frozenset(text.split()) for text in (static, known, writes))
        self.host, self.creates, self.exact, self.shape_only = host, creates, exact, shape_only
        self.has_cells = any(arg.is_ref or arg.dtype is dtypes.resource for arg in self.inputs)
        self.has_effects = stateful or bool(writes) or (host and self.has_cells)
        self.is_stateful = self.has_effects or self.has_cells or creates or state is not None
        kinds = {attr.kind.removeprefix("list(").removesuffix(")") for attr in self.attrs.values()}
        self.is_pure = not (self.is_stateful or calls_python or "func" in kinds)
        self.calls_python, self.slow, self.stand_in = calls_python, slow or calls_python, stand_in
        self.is_variable, self.aliases, self.forwards = is_variable, aliases, forwards or aliases
        self.only_moves = only_moves or self.forwards or shape_only
        self.reshapes, self.picks, self.passes_nan = reshapes, picks, passes_nan
        self.elementwise, self.fails_on_integers, self.monotonic = elementwise, fails_on_integers, monotonic
        self.tensor_float_32 = tensor_float_32
        self.multiplies, self.convolves = multiplies, convolves
        self.one_pass, self.lapack = one_pass, lapack
        self.state_attr_names = self.attrs_taken_by(state, positional=True) if state else ()
        self.kernel = kernel
        self.takes_xp = next(iter(_parameters(kernel)), None) == "xp"
        self.numpy_kernel: Function | None = kernel if self.takes_xp or host or shape_only else None
        self.single = len(self.outputs) == 1 and not self.outputs[0].is_list
        self.has_lists = any(arg.is_list for arg in self.inputs)
        # A cached binding would keep a function, a graph or an array alive.
        self.cacheable = not calls_python and kinds.isdisjoint(("func", "tensor"))
        self.bindings: dict[Any, Any] = {}
        self.keeps_slices = False
        self.stages: Callable[[dtypes.DType, Dims], Sequence[Op]] | None = None
        self.with_filler: Op | None = None
        self.for_any_offset: Function | None = None
        if unknown := (self.static | self.known | self.writes) - {arg.name for arg in self.inputs}:
            raise TypeError(f"{self.name} has no input named {sorted(unknown)}")

    @property
    def is_foldable(self) -> bool:
        """Whether its results can be computed ahead of a run, from inputs that are known."""
        return self.is_pure and self.numpy_kernel is not None and not self.stand_in

    def _add_keyword_attrs(self, kernel: Function) -> None:
        for name in self.kernel_attr_names:
            parameter = _parameters(kernel)[name]
            attr = self.attrs.get(name) or Attr(name, kind_of_annotation(parameter.annotation))
            use_default = parameter.default is not parameter.empty and attr.default is REQUIRED
            self.attrs[name] = with_default(attr, parameter.default) if use_default else attr

    def attrs_taken_by(self, function: Function, positional: bool = False) -> tuple[str, ...]:
        """The attributes that `function` names as keyword-only parameters; all of them if it has `**`."""
        if any(parameter.kind is parameter.VAR_KEYWORD for parameter in _parameters(function).values()):
            return tuple(self.attrs)
        names = _parameters(function) if positional else _keyword_names(function)
        return tuple(name for name in names if name in self.attrs)

    def numpy(self, kernel: Function) -> Function:
        """Decorator: a NumPy or SciPy kernel for an op whose main kernel needs JAX. It has the same parameters."""
        self.numpy_kernel = kernel
        return kernel

    def gradient(self, function: Function | None = None, *, keeps_slices: bool = False) -> Any:
        """Decorator: `function(node, *output_grads)` returns one gradient, or None, for each flat input.

        IndexedSlices are made dense before the call, unless `keeps_slices`.
        """
        if function is None:
            return functools.partial(self.gradient, keeps_slices=keeps_slices)
        op_table.gradients[self.name], self.keeps_slices = function, keeps_slices
        return function

    def no_gradient(self) -> Op:
        """Declares that gradients stop here, giving None. An op with no floating output needs no such word."""
        op_table.gradients[self.name] = None
        return self

    @functools.cached_property
    def parameter_names(self) -> tuple[str, ...]:
        """As TensorFlow's generated functions order them: inputs, required attributes, optional ones, name."""
        inferred = {attr for arg in self.inputs for attr in (arg.type_attr, arg.number_attr)}
        attrs = sorted(
            (a for a in self.attrs.values() if a.name not in inferred), key=lambda a: a.default is not REQUIRED
        )
        return (*(arg.name for arg in self.inputs), *(attr.name for attr in attrs), "name")

    def __call__(self, *args: Any, name: str | None = None, **attrs: Any) -> Any:
        if len(args) != len(self.inputs):
            attrs.update(zip(self.parameter_names, args))
            name = attrs.pop("name", name)
            try:
                args = tuple(attrs.pop(arg.name if arg.name in attrs else f"{arg.name}_") for arg in self.inputs)
            except KeyError as missing:
                raise TypeError(f"{self.name}() missing required argument '{missing.args[0][:-1]}'") from None
        return dispatch.apply(self, args, attrs, name)

    def __reduce__(self) -> tuple[Any, ...]:
        return find, (self.name,)

    def __repr__(self) -> str:
        return f"<op {self.name}>"


@functools.cache
def _parameters(function: Function) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(function).parameters


def _keyword_names(function: Function) -> tuple[str, ...]:
    return tuple(name for name, parameter in _parameters(function).items() if parameter.kind is parameter.KEYWORD_ONLY)


def op(**definition: Any) -> Callable[[Function], Op]:
    """Decorator that registers a kernel as an op. See `Op` for the arguments."""

    def register(kernel: Function) -> Op:
        defined = Op(kernel, **definition)
        if op_table.ops.setdefault(defined.name, defined) is not defined:
            raise KeyError(f"The op {defined.name} is defined twice.")
        return defined

    return register


class RegisterGradient:
    """Decorator that registers a gradient function for an op type or for `gradient_override_map`."""

    def __init__(self, op_type: str) -> None:
        if not isinstance(op_type, str):
            raise TypeError("op_type must be a string")
        self._op_type = op_type

    def __call__(self, f: Function | None) -> Function | None:
        op_table.load_kernels()
        if self._op_type in op_table.gradients:
            raise KeyError(f"Registering two gradient with name '{self._op_type}'!")
        op_table.gradients[self._op_type] = f
        return f


def no_gradient(op_type: str) -> None:
    """Declares that gradients stop at ops of this type: their inputs get None.

    It raises KeyError if the type has a gradient already.
    """
    RegisterGradient(op_type)(None)
