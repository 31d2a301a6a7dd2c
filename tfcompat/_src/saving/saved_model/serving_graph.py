"""The graph of a SavedModel that a Session or a server runs: variables, signatures, a saver and an init op."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

import numpy as np

from tfcompat._src.composites.tensor_spec import TensorSpec
from tfcompat._src.functions.concrete import ConcreteFunction
from tfcompat._src.functions.trace import node_name
from tfcompat._src.graph import raw
from tfcompat._src.graph.context import get_default_graph
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import control_dependencies, device_v1
from tfcompat._src.graph.static_values import constant_value
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.control_flow import group as grouping
from tfcompat._src.runtime.execute.functions import call_with_captures
from tfcompat._src.runtime.execute.lifting import copy_subgraph
from tfcompat._src.saving import saved_model_constants as names
from tfcompat._src.saving.checkpoint import restoring, saved_tensors, writing
from tfcompat._src.saving.saved_model import builder, signature_defs
from tfcompat._src.saving.saved_model.contents import Contents, captures_of
from tfcompat._src.saving.saved_model.options import SaveOptions, VariablePolicy
from tfcompat._src.saving.saved_model.signatures import Signature, traced
from tfcompat._src.types import dtypes
from tfcompat._src.types.shapes import TensorShape
from tfcompat._src.variables.tracked_resources import Asset, CapturableResource

if TYPE_CHECKING:
    from tfcompat._src.protos import messages
    from tfcompat._src.types.dtypes import DType


def value_of(tensor: Tensor) -> Any:
    if (value := constant_value(tensor)) is None:
        raise ValueError(f"Unable to save a function that captures {tensor!r}: it is not a constant or a variable.")
    return value


def checkpoint_functions(contents: Contents, io_device: str | None) -> tuple[ConcreteFunction, ConcreteFunction]:
    """Functions of a prefix that write and read the model's checkpoint."""

    def save(prefix: Tensor) -> Tensor:
        proto, everything = writing.describe(contents.objects)
        pieces = [piece for each in (*everything, writing.object_graph_value(proto)) for piece in each.pieces]
        values = [convert(piece.read()) for piece in pieces]
        with device_v1(io_device or ""):
            done = raw.SaveV2(prefix, [each.key for each in pieces], [each.slice_spec for each in pieces], values)
        with control_dependencies([done]):
            return raw.Identity(prefix)  # type: ignore[no-any-return]

    def restore(prefix: Tensor) -> Tensor:
        everything = writing.describe(contents.objects)[1]
        wanted = [each for each in everything if not isinstance(each.owner, saved_tensors.PythonState)]
        restoring.restore_ops(prefix, wanted, io_device)
        return prefix

    spec = TensorSpec([], dtypes.string, "file_prefix")
    return traced("_traced_save", save, spec), traced("_traced_restore", restore, spec)


class ServingGraph:
    """Fills the default graph and a `MetaGraphDef`. Each object gets a tensor that stands for it there."""

    def __init__(self, contents: Contents, proto: messages.MetaGraphDef, options: SaveOptions) -> None:
        self._contents, self._proto, self._options = contents, proto, options
        self.tensors: dict[int, Any] = {}
        self.asset_files: dict[str, Any] = {}
        self.asset_indices: dict[int, int] = {}
        self._fed_paths: dict[int, Any] = {}  # only the init op is fed these, and it keeps them in variables
        self._initializers: list[Any] = []

    def tensor(self, number: int) -> Tensor:
        if number not in self.tensors:
            self.tensors[number] = self._make(number, self._contents.objects.objects[number])
        return self.tensors[number]

    def _make(self, number: int, obj: Any) -> Any:
        if saved_tensors.is_variable(obj):
            keeps_device = self._options.experimental_variable_policy is not VariablePolicy.NONE
            with device_v1(obj.device if keeps_device else ""):
                return _handle(obj._shared_name, dtypes.as_dtype(obj.dtype).base_dtype, TensorShape(obj.shape).static)
        if isinstance(obj, Asset):
            return self._asset(number, obj)
        if isinstance(obj, CapturableResource):
            create = self._contents.trace_of(number, "_create_resource")
            mapping = dict(zip(map(id, create.graph.inputs), self._captures(create)))
            return copy_subgraph(create.graph.outputs, mapping)[0]
        if not isinstance(obj, Tensor):
            return None
        return get_default_graph().add_constant(np.asarray(value_of(obj), obj.dtype.numpy), obj.dtype, "Const")

    def _asset(self, number: int, asset: Asset) -> Tensor:
        source = value_of(asset.asset_path)
        source = source if isinstance(source, bytes) else source.item()
        filename = builder.get_asset_filename_to_add(source, self.asset_files)
        self.asset_files[filename], self.asset_indices[number] = source, len(self._proto.asset_file_def)
        fed = self._fed_paths[number] = raw.Placeholder(dtype=dtypes.string, shape=(), name="asset_path_initializer")
        self._proto.asset_file_def.add(filename=filename, tensor_info={"name": fed.name})
        handle = _handle("asset_path", dtypes.string, ())
        self._initializers.append(raw.AssignVariableOp(handle, fed))
        return raw.ReadVariableOp(handle, dtype=dtypes.string)

    def _captures(self, concrete: ConcreteFunction, replaced: dict[int, Any] | None = None) -> list[Any]:
        numbers = [self._contents.bound_input(each, concrete.graph.name) for each in captures_of(concrete)]
        return [(replaced or {}).get(number, self.tensor(number)) for number in numbers]

    def _call(self, concrete: ConcreteFunction, arguments: list[Any], replaced: Any = None) -> list[Any]:
        return call_with_captures(concrete.graph, [*arguments, *self._captures(concrete, replaced)])

    def add_signature(self, key: str, signature: Signature) -> None:
        function, inputs = signature.function, {}
        for keyword, spec in zip(function._arg_keywords, function.function_type.flat_inputs):
            name = node_name(re.sub(r"[^\w./-]", "_", f"{key}_{keyword}"))
            if keyword in signature.defaults:
                default = convert(value_of(signature.defaults[keyword]), spec.dtype)
                inputs[keyword] = raw.PlaceholderWithDefault(default, shape=spec.dims, name=name)
            else:
                inputs[keyword] = raw.Placeholder(dtype=spec.dtype, shape=spec.dims, name=name)
        outputs = function.function_type.output.from_tensors(iter(self._call(function, list(inputs.values()))))
        infos = [
            {name: signature_defs.tensor_info(each) for name, each in group.items()} for group in (inputs, outputs)
        ]
        self._proto.signature_def[key].CopyFrom(
            signature_defs.build_signature_def(infos[0], infos[1], names.PREDICT_METHOD_NAME, signature.defaults)
        )

    def add_init_op(self) -> None:
        """Resources are filled in order, and an inner one before the one that holds it."""
        done = list(self._initializers)
        for number, obj in reversed(list(enumerate(self._contents.objects.objects))):
            if isinstance(obj, CapturableResource):
                with control_dependencies(done):
                    done = self._call(self._contents.trace_of(number, "_initialize"), [], self._fed_paths)
        init_op = grouping.group(done, name="NoOp")
        self._proto.collection_def[names.MAIN_OP_KEY].node_list.value.append(init_op.name)
        self._proto.signature_def[names.INIT_OP_SIGNATURE_KEY].CopyFrom(
            signature_defs.op_signature_def(init_op, names.INIT_OP_SIGNATURE_KEY)
        )

    def add_saver(self, save: ConcreteFunction, restore: ConcreteFunction) -> None:
        prefix, saver = raw.Placeholder(dtype=dtypes.string, shape=(), name="saver_filename"), self._proto.saver_def
        saver.filename_tensor_name, saver.version = prefix.name, saver.V2
        saver.save_tensor_name = self._call(save, [prefix])[0].name
        saver.restore_op_name = self._call(restore, [prefix])[0].op.name


def _handle(name: str, dtype: DType, dims: Any) -> Tensor:
    name = get_default_graph().unique_name(node_name(name))
    handle = raw.VarHandleOp(dtype=dtype, shape=dims, shared_name=name, name=f"{name}/")
    raw.ReadVariableOp(handle, dtype=dtype, name=f"{name}/Read/ReadVariableOp")
    return handle
