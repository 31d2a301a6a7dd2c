"""`tf.layers.Layer`: an object that makes its variables with `get_variable` when it is first called."""

from __future__ import annotations

import contextlib
import copy
import functools
import inspect
import itertools
import math
import re
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Self

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.context import executing_eagerly, executing_eagerly_outside_functions
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.graph import Graph
from tfcompat._src.graph.graph_collections import GraphKeys, get_collection_ref
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.scopes import init_scope, op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.types import dtypes, nest
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.types.nest import Nest
from tfcompat._src.types.shapes import ShapeLike, TensorShape
from tfcompat._src.util.decorators import fn_args
from tfcompat._src.v1.layers.arguments import as_initializer, as_regularizer, shapes_of
from tfcompat._src.v1.layers.input_spec import assert_input_compatibility
from tfcompat._src.variables.arguments import Constraint, InitializerLike, Partitioner, Regularizer, ScopeLike
from tfcompat._src.variables.module import Module, camel_to_snake
from tfcompat._src.variables.scope import get_variable, variable_scope
from tfcompat._src.variables.scope_state import ScopeState, VariableScope, get_variable_scope_store
from tfcompat._src.variables.store import default_store
from tfcompat._src.variables.variable import Variable, VariableAggregation, VariableSynchronization

_IGNORED_OPTIONS = ("input_shape", "batch_input_shape", "batch_size", "autocast", "dynamic")
_name_counts: weakref.WeakKeyDictionary[ScopeState, dict[str, Iterator[int]]] = weakref.WeakKeyDictionary()


def _collect(key: str, items: Iterable[object]) -> None:
    held = get_collection_ref(key)
    known = set(map(id, held))
    held.extend(item for item in items if id(item) not in known)


def _parts(variable: Variable) -> list[Variable]:
    return [variable] if isinstance(variable, Variable) or not hasattr(variable, "_get_partitions") else list(variable)


def _as_input(value: object) -> object:
    return convert(value) if isinstance(value, (np.ndarray, float, int)) else value


@functools.lru_cache(256)
def _takes_scope(call: Callable[..., object]) -> bool:
    return "scope" in fn_args(call)


class Layer(Module):
    """Subclasses make variables in `build`, with `add_weight`, and compute in `call`.

    The first call fixes the layer's variable scope, and later calls reuse its variables. Attributes are not tracked: a
    layer owns only what `add_weight` made. Unlike TensorFlow's, it has no `from_config`.
    """

    def __init__(
        self, trainable: bool = True, name: ScopeLike | None = None, dtype: DTypeLike | None = None, **kwargs: Any
    ) -> None:
        scope, reuse, activity = (kwargs.pop(key, None) for key in ("_scope", "_reuse", "activity_regularizer"))
        if unknown := kwargs.keys() - _IGNORED_OPTIONS:
            raise TypeError(f"Keyword argument not understood: {', '.join(sorted(unknown))}")
        base = camel_to_snake(type(self).__name__)
        base = f"private{base}" if base.startswith("_") else base
        # TensorFlow keeps digits and the D after them together: conv2d, max_pooling2d.
        base = re.sub(r"(\d)_d(?=_|$)", r"\1d", base)
        self._base_name = (name if name is None or isinstance(name, str) else name.name) or base
        if not name or not isinstance(name, str):
            count = next(_name_counts.setdefault(get_variable_scope_store(), {}).setdefault(base, itertools.count(1)))
            name = f"{base}_{count}"  # unlike its variable scope, the first layer of a kind is numbered too
        self._name, self._reuse, self.trainable, self.built = name, reuse, trainable, False
        self._dtype = None if dtype is None else dtypes.as_dtype(dtype).base_dtype.name
        self.activity_regularizer, self.input_spec, self.stateful = as_regularizer(activity), None, False
        self._scope = None
        self._trainable_weights, self._non_trainable_weights = [], []
        self._updates, self._losses, self._calls = [], [], []
        if scope:
            with variable_scope(scope) as self._scope:
                pass

    _trainable_weights: list[Variable]
    _non_trainable_weights: list[Variable]
    _updates: list[Tensor | Operation]
    _losses: list[Any]
    _calls: list[tuple[Any, Any]]
    _scope: Any
    input_spec: Any

    def __setattr__(self, name: str, value: object) -> None:
        # As in TensorFlow 1, attributes are not tracked: a layer owns only what `add_weight` made.
        object.__setattr__(self, name, value)

    def _own(self, variable: Variable, trainable: bool) -> None:
        if not any(variable is known for known in self._trainable_weights + self._non_trainable_weights):
            (self._trainable_weights if trainable else self._non_trainable_weights).append(variable)

    @property
    def dtype(self) -> str | None:
        return self._dtype

    @property
    def scope_name(self) -> str:
        """The name of the layer's variable scope. ValueError if it has none yet."""
        if self._scope is None:
            raise ValueError(
                f'No name available for layer scope because the layer "{self._name}" has not been used yet.'
            )
        return self._scope.name

    @property
    def trainable_weights(self) -> list[Variable]:
        return list(self._trainable_weights) if self.trainable else []

    @property
    def non_trainable_weights(self) -> list[Variable]:
        return ([] if self.trainable else self._trainable_weights) + self._non_trainable_weights

    @property
    def weights(self) -> list[Variable]:
        """The trainable variables, then the others."""
        return self.trainable_weights + self.non_trainable_weights

    variables = property(lambda self: self.weights)
    trainable_variables = property(lambda self: self.trainable_weights)
    non_trainable_variables = property(lambda self: self.non_trainable_weights)
    input = property(lambda self: self._first_call()[0])
    output = property(lambda self: self._first_call()[1])

    def _first_call(self) -> tuple[Any, Any]:
        if not self._calls:
            raise AttributeError(f"Layer {self.name} has not been called in a graph.")
        return self._calls[0]

    @property
    def updates(self) -> list[Tensor | Operation]:
        """The ops that `add_update` got in a graph; none if the layer is neither trainable nor stateful."""
        return list(self._updates) if self.trainable or self.stateful else []

    @property
    def losses(self) -> list[Tensor]:
        """The layer's regularization losses. Those given as functions are computed now."""
        own = (loss() if callable(loss) else loss for loss in self._losses)
        return [loss for loss in own if loss is not None]

    def count_params(self) -> int:
        """The number of elements in all weights. ValueError before the layer is built."""
        if not self.built:
            raise ValueError(f"The layer {self.name} isn't built, so its parameters cannot be counted.")
        return sum(math.prod(weight.shape.as_list()) for weight in self.weights)

    def get_config(self) -> dict[str, object]:
        """The name, the dtype and whether the layer is trainable."""
        return {"name": self.name, "trainable": self.trainable, "dtype": self.dtype}

    def add_update(
        self,
        updates: Nest[Tensor | Operation | Callable[[], Tensor | Operation]],
        inputs: Nest[TensorLike] | None = None,
    ) -> None:
        """Adds ops, or functions that make them. In a graph they join UPDATE_OPS when the call ends."""
        made = [update() if callable(update) else update for update in nest.flatten(updates)]
        if not executing_eagerly():
            self._updates.extend(made)

    def add_loss(
        self, losses: Nest[TensorLike | Callable[[], Tensor | None]], inputs: Nest[TensorLike] | None = None
    ) -> None:
        """Adds tensors, or functions that compute them. In a graph they join the regularization losses."""
        for loss in nest.flatten(losses):
            if not executing_eagerly() and (loss := loss() if callable(loss) else loss) is not None:
                _collect(GraphKeys.REGULARIZATION_LOSSES, [loss := convert(loss)])
            self._losses.append(loss)

    def _set_scope(self, scope: ScopeLike | None = None) -> None:
        if self._scope is None:
            target = self._base_name if self._reuse and scope is None else scope
            with variable_scope(target, self._base_name) as self._scope:
                pass

    @contextlib.contextmanager
    def _own_scope(self) -> Iterator[VariableScope]:
        reuse = self.built or self._reuse
        with (
            variable_scope(self._scope, reuse=reuse, auxiliary_name_scope=False) as scope,
            op_scope(scope.original_name_scope or ""),
        ):
            yield scope

    def add_weight(
        self,
        name: str,
        shape: ShapeLike,
        dtype: DTypeLike | None = None,
        initializer: InitializerLike | None = None,
        regularizer: Regularizer | str | None = None,
        trainable: bool | None = None,
        constraint: Constraint | None = None,
        use_resource: bool | None = None,
        synchronization: VariableSynchronization = VariableSynchronization.AUTO,
        aggregation: VariableAggregation = VariableAggregation.NONE,
        partitioner: Partitioner | None = None,
    ) -> Variable:
        """Makes, or under reuse finds, a variable in the layer's scope."""
        if trainable is None:
            trainable = synchronization is not VariableSynchronization.ON_READ
        dtype = dtypes.as_dtype(dtype or self._dtype or dtypes.float32).base_dtype
        self._dtype = self._dtype or dtype.name
        self._set_scope()
        store = default_store()
        known = len(store._vars)
        with self._own_scope():
            variable = get_variable(
                name,
                () if shape is None else shape,
                dtype,
                as_initializer(initializer),
                trainable=trainable and self.trainable,
                partitioner=partitioner,
                use_resource=use_resource,
                constraint=constraint,
                synchronization=synchronization,
                aggregation=aggregation,
            )
            if regularizer is not None and (executing_eagerly_outside_functions() or len(store._vars) > known):
                for part in _parts(variable):
                    self._regularize(name, part, regularizer)
        for part in _parts(variable):
            self._own(part, trainable and (not self.trainable or getattr(part, "trainable", True)))
        if isinstance(variable, Variable):
            self._track_trackable(variable, name, overwrite=True)
        return variable

    def _regularize(self, name: str, variable: Variable, regularizer: Regularizer | str) -> None:
        penalty = as_regularizer(regularizer)

        def loss() -> Tensor | None:
            with op_scope(f"{name}/Regularizer"):
                return penalty(variable)

        with init_scope():
            self.add_loss(loss)

    def add_variable(self, *args: Any, **kwargs: Any) -> Variable:
        """Another name for `add_weight`."""
        return self.add_weight(*args, **kwargs)

    def build(self, input_shape: Any) -> None:
        """Runs once, before the first `call`, with the inputs' shapes. A subclass makes its variables here."""
        self.built = True

    def call(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        """A subclass's computation. Call the layer itself, which opens the scope and builds first."""
        return inputs

    def apply(self, inputs: Nest[TensorLike], *args: Any, **kwargs: Any) -> Any:
        """The same as calling the layer."""
        return self(inputs, *args, **kwargs)

    def _build_for(self, inputs: Nest[TensorLike]) -> None:
        first: Any = next(iter(nest.flatten(inputs)), None)
        if self._dtype is None and hasattr(first, "dtype"):
            self._dtype = first.dtype.base_dtype.name
        with init_scope() if executing_eagerly_outside_functions() else contextlib.nullcontext():
            self.build(shapes_of(inputs))
        self.built = True

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        self._set_scope(kwargs.pop("scope", None))
        inputs = nest.map_structure(_as_input, inputs)
        with self._own_scope() as scope:
            assert_input_compatibility(self.input_spec, inputs, self.name)
            if not self.built:
                self._build_for(inputs)
            if _takes_scope(type(self).call):
                kwargs["scope"] = scope
            outputs = self.call(inputs, *args, **kwargs)
            if self.activity_regularizer:
                self._regularize_activity(outputs, self.activity_regularizer)
        if not executing_eagerly():
            self._calls[:] = self._calls or [(inputs, outputs)]
            if updates := self.updates:
                _collect(GraphKeys.UPDATE_OPS, updates)
        return outputs

    def _regularize_activity(self, outputs: Nest[Tensor], regularizer: Regularizer) -> None:
        if executing_eagerly():
            self._losses[:] = filter(callable, self._losses)
        with op_scope("ActivityRegularizer"):
            for output in nest.flatten(outputs):
                if (loss := regularizer(output)) is not None:
                    self.add_loss(loss / cast(raw.Shape(output)[0], loss.dtype))

    def compute_output_shape(self, input_shape: Any) -> Any:
        """Found by calling a copy of the layer in a scratch graph."""
        with Graph().as_default():
            inputs = nest.map_structure(
                lambda shape: raw.Placeholder(dtype=self._dtype or dtypes.float32, shape=shape),
                input_shape
                if any(isinstance(each, TensorShape) for each in nest.flatten(input_shape))
                else TensorShape(input_shape),
            )
            twin = copy.deepcopy(self)
            twin.built, twin._scope, twin._reuse = False, None, None
            return shapes_of(twin(inputs))

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        """A layer with copies of the sublayers and lists; scopes, variables and tensors are shared."""
        twin = memo[id(self)] = object.__new__(type(self))
        for key, value in vars(self).items():
            if key.startswith("_self_"):
                continue
            if any(isinstance(leaf, Layer) for leaf in nest.flatten(value)):
                value = nest.map_structure(lambda x: copy.deepcopy(x, memo) if isinstance(x, Layer) else x, value)
            vars(twin)[key] = list(value) if isinstance(value, list) else value
        return twin


def functional(
    layer_class: type[Layer], name: str, parameters: str | None = None, call_with: Sequence[str] = ()
) -> Callable[..., Tensor]:
    """The function that makes a layer and calls it once. It takes `inputs`, the class's parameters and `reuse`.

    `parameters` rearranges that list, and those in `call_with` go to the call.
    """
    taken = [each for each in inspect.signature(layer_class).parameters.values() if each.kind is not each.VAR_KEYWORD]
    extra = functools.partial(inspect.Parameter, kind=inspect.Parameter.POSITIONAL_OR_KEYWORD)
    known = {each.name: each for each in [*taken, extra("reuse", default=None), extra("training", default=False)]}
    if (rank := getattr(layer_class, "rank", 1)) > 1:  # TensorFlow shows these defaults once for each axis
        ones = [key for key in ("strides", "dilation_rate") if key in known and known[key].default == 1]
        known |= {key: known[key].replace(default=(1,) * rank) for key in ones}
    order = parameters.split() if parameters else [*(each.name for each in taken), "reuse"]
    signature = inspect.Signature([extra("inputs"), *map(known.__getitem__, order)])

    def function(*args: Any, **kwargs: Any) -> Tensor:
        given = signature.bind(*args, **kwargs).arguments
        inputs, options = given.pop("inputs"), {key: given.pop(key) for key in call_with if key in given}
        if "reuse" in order:
            given.update(_reuse=given.pop("reuse", None), _scope=given.get("name"))
        return layer_class(**given)(inputs, **options)

    function.__name__ = function.__qualname__ = name
    usage = f"Makes a `tf.layers.{layer_class.__name__}` and calls it on `inputs`."
    if "reuse" in order:
        usage += "\nEach call makes new variables, unless it reuses the scope `name`."
    function.__doc__, function.__module__ = f"{usage}\n\n{inspect.getdoc(layer_class)}", layer_class.__module__
    vars(function)["__signature__"] = signature
    return function
