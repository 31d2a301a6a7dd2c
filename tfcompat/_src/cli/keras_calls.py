"""Finds calls and habits in a source file that have their meaning only in Keras 2."""

import ast
import re
from collections.abc import Iterator

from tfcompat._src.keras_bridge.standalone_era import spellings

_OPTIMIZERS = {"Adadelta", "Adagrad", "Adam", "Adamax", "Ftrl", "Nadam", "RMSprop", "SGD"}
_MODELS = {"Sequential", "Model", "load_model", "model_from_json", "clone_model"}
_METHODS = set(
    """fit_generator evaluate_generator predict_generator predict_classes reset_states get_updates add_update
    get_input_at get_output_at get_output_shape_at _make_predict_function _set_hyper _get_hyper _decayed_lr
    disable_eager_execution disable_v2_behavior""".split()
)
_OF_LAYERS = set("apply input_shape output_shape inbound_nodes outbound_nodes get_input_shape_at updates".split())
_METHODS_OF = {"model": {"predict_proba"}, "optimizer": {"minimize", "lr", "get_gradients"}, "layer": _OF_LAYERS}
_LOADER_OPTIONS = {"workers", "use_multiprocessing", "max_queue_size"}
_KEYWORDS = {
    **dict.fromkeys(_OPTIMIZERS, {"lr", "decay"}),
    **dict.fromkeys(("fit", "evaluate", "predict"), _LOADER_OPTIONS),
    **dict.fromkeys(("LSTM", "GRU", "SimpleRNN", "RNN"), {"time_major"}),
    "BatchNormalization": {"fused", "virtual_batch_size"},
    "ModelCheckpoint": {"period"},
    "compile": {"sample_weight_mode", "target_tensors", "experimental_run_tf_function"},
}
_KERAS_3_FILES = {
    "save": (".keras", ".h5", ".hdf5"),
    "load_model": (".keras", ".h5", ".hdf5"),
    "save_weights": (".weights.h5", ".weights.json"),
    "ModelCheckpoint": (".keras", ".h5"),
}
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)

Sign = tuple[str, int]  # the spelling, and its line


def _dotted(node: ast.AST) -> str:
    if isinstance(node, ast.Attribute):
        return f"{_dotted(node.value)}.{node.attr}"
    return getattr(node, "id", "")


def _text(node: ast.AST) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def _arguments(call: ast.Call) -> list[ast.expr]:
    return [each for argument in call.args for each in getattr(argument, "elts", [argument])]


def _is_list_of_layers(node: ast.AST) -> bool:
    """`model.layers`, or a slice or another order of it."""
    match node:
        case ast.Subscript(inner, ast.Slice()) | ast.Call(ast.Name("reversed" | "list" | "enumerate"), [inner]):
            return _is_list_of_layers(inner)
    return isinstance(node, ast.Attribute) and node.attr == "layers"


def _pieces_of_text(node: ast.AST) -> Iterator[ast.AST]:
    """What `+`, `%`, `format`, `join` and f-strings put together in `node`."""
    pending = [node]
    while pending:
        match pending.pop():
            case ast.JoinedStr(parts):
                pending += parts
            case ast.BinOp(left, ast.Add() | ast.Mod(), right):
                pending += [left, right]
            case ast.FormattedValue(inner) | ast.Call(ast.Attribute(inner, "join" | "format")):
                pending.append(inner)
            case piece:
                yield piece


def _in_order(node: ast.AST) -> Iterator[tuple[ast.AST, ast.AST]]:
    """Each node after its children, with the function or module that it is in."""
    pending: list[tuple[ast.AST, ast.AST, bool]] = [(node, node, False)]
    while pending:
        node, scope, is_done = pending.pop()
        if is_done:
            yield node, scope
        else:
            inner = node if isinstance(node, _SCOPES) else scope
            children = [(child, inner, False) for child in ast.iter_child_nodes(node)]
            pending += [(node, scope, True), *reversed(children)]


class _Reader:
    def __init__(self, aliases: dict[str, str]) -> None:
        self.aliases = aliases
        self.has_star = False  # `from keras... import *` has been seen
        self.kinds: dict[str, str] = {}  # what each variable last held: a model, an optimizer, a layer or a variable
        self.symbolic: set[tuple[ast.AST, str]] = set()  # the variables of each scope that come from an `Input`
        self.compiled: set[str] = set()
        self.frozen: dict[str, int] = {}  # compiled, and then made untrainable
        self.slashed: set[tuple[ast.AST, str]] = set()  # the variables of each scope that hold text with a slash
        self.slashing: set[str] = set()  # the functions that return such text

    def full_name(self, node: ast.AST) -> str:
        first, dot, rest = _dotted(node).partition(".")
        return self.aliases.get(first, first) + dot + rest

    def is_of_keras(self, node: ast.AST) -> bool:
        """A bare name that nothing imports may come from `import *`."""
        name = self.full_name(node)
        return (
            "keras" in name.split(".")
            or name.startswith("tensorflow.optimizers.")
            or (self.has_star and "." not in name)
        )

    def is_symbolic(self, node: ast.AST, scope: ast.AST) -> bool:
        if isinstance(node, ast.Call):
            if self.kind_of(node.func) == "layer":
                return any(self.is_symbolic(each, scope) for each in _arguments(node))
            return self.is_of_keras(node.func) and self.full_name(node.func).rpartition(".")[2] == "Input"
        return (scope, _dotted(node)) in self.symbolic

    def has_slash(self, node: ast.AST, scope: ast.AST) -> bool:
        """Whether `node` builds text with a slash in it."""
        return any(
            "/" in (_text(piece) or "")
            or (scope, _dotted(piece)) in self.slashed
            or (isinstance(piece, ast.Call) and _dotted(piece.func).removeprefix("self.") in self.slashing)
            for piece in _pieces_of_text(node)
        )

    def kind_of(self, node: ast.AST) -> str | None:
        if isinstance(node, ast.Subscript):
            return "layer" if _is_list_of_layers(node.value) and not isinstance(node.slice, ast.Slice) else None
        if not isinstance(node, ast.Call):
            return "optimizer" if _dotted(node).endswith("model.optimizer") else self.kinds.get(_dotted(node))
        module, _, name = self.full_name(node.func).rpartition(".")
        if name == "get_layer":
            return "layer"
        if not self.is_of_keras(node.func):
            return "variable" if (module, name) == ("tensorflow", "Variable") else None
        return "optimizer" if name in _OPTIMIZERS else "model" if name in _MODELS else "layer" * ("layers" in module)

    def assign(self, node: ast.Assign, scope: ast.AST) -> None:
        is_symbolic, kind = self.is_symbolic(node.value, scope), self.kind_of(node.value)
        has_slash = self.has_slash(node.value, scope)
        for target in filter(None, map(_dotted, node.targets)):
            (self.slashed.add if has_slash else self.slashed.discard)((scope, target))
            (self.symbolic.add if is_symbolic else self.symbolic.discard)((scope, target))
            self.kinds[target] = kind or ""
            owner, _, attribute = target.rpartition(".")
            if attribute == "trainable" and owner in self.compiled and getattr(node.value, "value", 0) is False:
                self.frozen[owner] = node.lineno

    def call(self, node: ast.Call, scope: ast.AST) -> Iterator[str]:
        full_name = self.full_name(node.func)
        name, owner = full_name.rpartition(".")[2], _dotted(node.func).rpartition(".")[0]
        keywords = {each.arg: each.value for each in node.keywords}
        is_model = self.kinds.get(owner) == "model" or owner in self.compiled
        if name == "compile" and owner and owner not in self.aliases:
            self.compiled.add(owner)
            is_model = True
            self.frozen.pop(owner, None)
            if self.frozen:  # Keras 3 reads the flag at the first step, so a GAN's discriminator would never train
                yield f"compile after {next(iter(self.frozen))}.trainable = False"
        if is_model or self.is_of_keras(node.func):
            yield from (f"{name}({each}=)" for each in sorted(_KEYWORDS.get(name, set()) & keywords.keys()))
            if "batch_input_shape" in keywords and name != "InputLayer":
                yield "batch_input_shape="
            if name in _OPTIMIZERS and getattr(keywords.get("epsilon"), "value", 0) is None:
                yield f"{name}(epsilon=None)"
            rate = node.args[0] if node.args else keywords.get("learning_rate", node)
            if name in _OPTIMIZERS and self.kind_of(rate) == "variable":
                yield f"a variable as the rate of {name}"
        path = _text(node.args[0] if node.args else keywords.get("filepath", node))
        if (is_model or "keras" in full_name) and path and not path.endswith(_KERAS_3_FILES.get(name, "")):
            yield f"{name}({path!r})"
        if _text(keywords.get("save_format", node)) == "tf":
            yield 'save_format="tf"'
        if name in ("add_weight", "add_variable") and node.args and _text(node.args[0]):
            yield f"{name}(name, shape)"
        if "name" in keywords and self.has_slash(keywords["name"], scope):
            is_layer = self.is_of_keras(node.func) and (name == "Input" or self.kind_of(node) in ("layer", "model"))
            if is_layer or name == "add_weight":
                yield f"a / in the name of {name}"
        is_op = full_name.startswith("tensorflow.") and not self.is_of_keras(node.func)
        if is_op and any(self.is_symbolic(each, scope) for each in _arguments(node)):
            yield f"tf.{full_name.partition('.')[2]} of a Keras Input"

    def layer_class(self, node: ast.ClassDef) -> Iterator[Sign]:
        """Keras 3 leaves a `tf.Variable` out of a layer's weights, and so never trains it."""
        if not any(
            "keras" in self.full_name(base) and _dotted(base).endswith(("Layer", "Model")) for base in node.bases
        ):
            return
        for each in ast.walk(node):
            if isinstance(each, ast.Assign) and isinstance(each.value, ast.Call):
                is_variable = self.full_name(each.value.func) == "tensorflow.Variable"
                if is_variable and _dotted(each.targets[0]).startswith("self."):
                    yield "a tf.Variable in a layer", each.lineno

    def signs(self, tree: ast.Module) -> Iterator[Sign]:
        probed: set[str | None] = set()  # by code that serves both Kerases
        for node in ast.walk(tree):
            if isinstance(node, ast.Call) and _dotted(node.func) in ("hasattr", "getattr"):
                probed.update(map(_text, node.args))
            if isinstance(node, (ast.For, ast.comprehension)) and _is_list_of_layers(node.iter):
                self.kinds[_dotted(getattr(node.target, "elts", [node.target])[-1])] = "layer"
        for node, scope in _in_order(tree):
            if isinstance(node, ast.Assign):
                self.assign(node, scope)
            elif isinstance(node, ast.Call):
                yield from ((sign, node.lineno) for sign in self.call(node, scope))
            elif isinstance(node, ast.Return) and node.value and self.has_slash(node.value, scope):
                self.slashing.add(getattr(scope, "name", "<lambda>"))
            elif isinstance(node, ast.ImportFrom):
                self.has_star |= "keras" in (node.module or "") and node.names[0].name == "*"
            elif isinstance(node, ast.ClassDef):
                yield from self.layer_class(node)
            elif isinstance(node, ast.Attribute):
                of_kind = _METHODS_OF.get(self.kind_of(node.value) or "", ())
                if node.attr in _METHODS or (node.attr in of_kind and node.attr not in probed):
                    yield node.attr, node.lineno


def signs_of_keras_2(tree: ast.Module, aliases: dict[str, str]) -> Iterator[Sign]:
    """`aliases` maps the file's imported names to dotted ones."""
    return _Reader(aliases).signs(tree)


def signs_of_standalone(tree: ast.Module, aliases: dict[str, str]) -> Iterator[Sign]:
    """Keras 1's keywords and `_keras_shape`, which `tf.keras` never had."""
    reader = _Reader(aliases)
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            reader.has_star |= (node.module or "").startswith("keras") and node.names[0].name == "*"
        elif isinstance(node, ast.Attribute) and node.attr == "_keras_shape":
            yield node.attr, node.lineno
        elif isinstance(node, ast.Call):
            name = reader.full_name(node.func).rpartition(".")[2]
            usual = re.sub(r"Pool(?=\d)", "Pooling", name.replace("Convolution", "Conv"))
            old = spellings.OF_METHODS.get(name, {}) if name.endswith("_generator") else {}
            if reader.is_of_keras(node.func):
                old = spellings.OF_MODEL if name == "Model" else spellings.OF_LAYERS.get(usual, {})
                if name == "Input" and {"shape", "batch_shape"} <= {each.arg for each in node.keywords}:
                    yield "Input(shape=, batch_shape=)", node.lineno
            yield from ((f"{name}({each.arg}=)", node.lineno) for each in node.keywords if each.arg in old)
