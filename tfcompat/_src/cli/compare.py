"""`tfcompat compare`: runs a model on tfcompat and on real TensorFlow, and says where they part."""

import argparse
import contextlib
import json
import math
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from tfcompat._src.cli import keras_files, model_files, progress
from tfcompat._src.cli.comparing import model_runner
from tfcompat._src.cli.comparing.inputs import Search, Spec, spec_of
from tfcompat._src.cli.comparing.readers import node_name
from tfcompat._src.cli.comparing.reference import Arrays, Reference
from tfcompat._src.cli.launcher import UsageError
from tfcompat._src.names import importer
from tfcompat._src.types import dtypes, errors, switches
from tfcompat._src.types.shapes import TensorShape

Job = dict[str, Any]
Specs = dict[str, Spec]
_NOT_OUTPUTS = ("Const", "Placeholder", "NoOp", "Assert", "Assign", "SaveV2", "RestoreV2", "AssignVariableOp")


def _choose(what: str, wanted: Any, available: list[Any], usual: Any) -> Any:
    choice = wanted or (available[0] if len(available) == 1 else usual)
    if choice not in available:
        raise UsageError(f"the model has no {what} {choice!r}; it has {available}")
    return choice


def _saved_model_job(meta_graphs: list[Any], args: argparse.Namespace) -> tuple[Job, Specs]:
    tag_sets = [",".join(sorted(each.meta_info_def.tags)) for each in meta_graphs]
    tags = _choose("tag set", args.tags and ",".join(sorted(args.tags.split(","))), tag_sets, "serve")
    meta_graph = meta_graphs[tag_sets.index(tags)]
    keys = sorted(key for key in meta_graph.signature_def if not key.startswith("__"))
    key = _choose("signature", args.signature, keys, "serving_default")
    signature = meta_graph.signature_def[key]
    if not all(info.name for info in (*signature.inputs.values(), *signature.outputs.values())):
        raise UsageError(f"signature {key!r} has a sparse or ragged tensor, which compare does not take")
    outputs = sorted(signature.outputs)
    job = {
        "kind": "function" if meta_graph.HasField("object_graph_def") else "session",
        "model": str(args.model if args.model.is_dir() else args.model.parent),
        "tags": tags.split(","),
        "signature": key,
        "inputs": {name: info.name for name, info in signature.inputs.items()},
        "outputs": {
            name: signature.outputs[_choose("output", name, outputs, None)].name for name in args.output or outputs
        },
    }
    inputs = sorted(signature.inputs.items())
    return job, {
        name: spec_of(meta_graph.graph_def, info.name, dtypes.as_dtype(info.dtype), TensorShape(info.tensor_shape))
        for name, info in inputs
    }


def _declared_shape(node: Any, producer: int) -> TensorShape:
    shape = TensorShape(node.attr["shape"].shape if "shape" in node.attr else None)
    return TensorShape(None) if shape.rank == 0 and producer <= 21 else shape  # those wrote unknown as scalar


def _frozen_graph_job(
    graph_def: Any, args: argparse.Namespace, given: dict[str, Any], folder: Path
) -> tuple[Job, Specs]:
    nodes = {node.name: node for node in graph_def.node}
    used = {node_name(name) for node in graph_def.node for name in node.input}
    outputs = args.output or [name for name, node in nodes.items() if name not in used and node.op not in _NOT_OUTPUTS]
    if not outputs or not nodes.keys() >= set(map(node_name, outputs)):
        raise UsageError(f"the graph has no {f'node for one of {outputs}' if outputs else 'output'}; see --output")
    needed = list(dict.fromkeys(map(node_name, outputs)))
    seen = set(needed)
    for name in needed:
        sources = set(map(node_name, nodes[name].input)) & nodes.keys() - seen
        seen |= sources
        needed += sources
    specs = {
        name: spec_of(
            graph_def,
            name,
            dtypes.as_dtype(node.attr["dtype"].type),
            _declared_shape(node, graph_def.versions.producer),
        )
        for name, node in nodes.items()
        if name in seen and (node.op == "Placeholder" or (node.op == "PlaceholderWithDefault" and name in given))
    }
    (folder / "graph.pb").write_bytes(graph_def.SerializeToString())
    job = {
        "kind": "graph",
        "model": str(folder / "graph.pb"),
        "inputs": {name: f"{name}:0" for name in specs},
        "outputs": {name: name if ":" in name else f"{name}:0" for name in outputs},
    }
    return job, specs


def _given_inputs(options: list[str]) -> dict[str, np.ndarray]:
    given = {}
    for option in options:
        name, equals, path = option.partition("=")
        if not equals:
            raise UsageError(f"--input takes NAME=FILE.npy, not {option!r}")
        try:
            with open(path, "rb") as file:
                given[name.removesuffix(":0")] = np.lib.format.read_array(file)
        except (OSError, ValueError) as error:
            raise UsageError(f"cannot read {path!r} as a .npy file: {error}") from None
    return given


def _checked(given: Arrays, specs: Specs) -> Arrays:
    checked = {}
    for name, value in given.items():
        dtype, shape, _ = specs[_choose("input", name, list(specs), None)]
        if not shape.is_compatible_with(value.shape):
            raise UsageError(f"input {name!r} takes shape {shape}, but the file's is {value.shape}")
        checked[name] = (np.char.encode(value, "utf-8") if value.dtype.kind == "U" else value).astype(dtype.numpy)
    return checked


def difference(ours: Any, theirs: np.ndarray, rtol: float, atol: float) -> tuple[float, bool]:
    """The largest absolute difference, and whether all elements are within the tolerance. Only floats have one."""
    ours, theirs = model_runner.storable(ours), model_runner.storable(theirs)
    if ours.shape != theirs.shape or (ours.dtype != theirs.dtype and not ours.dtype.kind == theirs.dtype.kind == "S"):
        return math.inf, False
    differs = (ours != theirs) & ((ours == ours) | (theirs == theirs))
    if not np.any(differs):
        return 0.0, True
    if ours.dtype.kind == "S":
        return math.inf, False
    inexact, wide = ours.dtype.kind in "fc", np.result_type(ours.dtype, np.float64)
    ours, theirs = ours[differs].astype(wide), theirs[differs].astype(wide)
    gaps = np.nan_to_num(np.abs(ours - theirs), nan=math.inf, posinf=math.inf)
    return float(gaps.max()), inexact and bool(np.allclose(ours, theirs, rtol, atol))


def _first_divergence(tf: Any, reference: Reference, inputs: Arrays, args: argparse.Namespace, folder: Path) -> str:
    theirs = reference.results("trace", inputs)
    job = json.loads((folder / "traced.json").read_text())
    with model_runner.open_session(tf, job) as session:
        nodes = {node.name for node in session.graph.get_operations()}
        tensors = [session.graph.get_tensor_by_name(name) for name in theirs if node_name(name) in nodes]
        ours = model_runner.run_tensors(session, tensors, {job["inputs"][key]: inputs[key] for key in inputs}, tf)
    for name, value in ours.items():
        gap, close = difference(value, theirs[name], args.rtol, args.atol)
        if not close:
            return f"The first op that diverges is {job['ops'][name]} ({name}), by up to {gap:.3g}."
    return "No single op diverges when each result is fetched: the difference comes with fusing ops, or is random."


def _compare(args: argparse.Namespace, folder: Path) -> int:
    keras_files.refuse(args.model, "a graph", "`model.export(FOLDER)` then makes a SavedModel to compare.")
    meta_graphs, given = model_files.read(args.model), _given_inputs(args.input)
    if missing := model_files.missing_ops(meta_graphs):
        print(f"tfcompat lacks these ops of the model, and cannot compute what needs them: {', '.join(missing)}.")
    if model_files.is_saved_model(args.model):
        job, specs = _saved_model_job(meta_graphs, args)
    else:
        job, specs = _frozen_graph_job(meta_graphs[0].graph_def, args, given, folder)
    job["dtypes"] = {name: spec.dtype.name for name, spec in specs.items()}
    (folder / "job.json").write_text(json.dumps(job))
    search = Search(specs, _checked(given, specs), args.size, args.seed)
    with contextlib.closing(Reference(args.tensorflow, folder)) as reference:
        with progress.shown("Finding inputs that TensorFlow runs"):
            inputs = search.run(reference.attempt)
        return _report(reference, job, inputs, set(given), args, folder)


def _report(
    reference: Reference, job: Job, inputs: Arrays, given: set[str], args: argparse.Namespace, folder: Path
) -> int:
    with progress.shown("Running on TensorFlow"):
        theirs = reference.results("outputs", inputs)
    tf = importer.tensorflow_root(2)
    try:
        with progress.shown("Running on tfcompat"):
            ours = model_runner.run_outputs(tf, job, inputs)
    except (errors.OpError, NotImplementedError, ValueError, TypeError) as error:
        print(f"TensorFlow runs this model, but tfcompat does not: {error}")
        return 1

    print(f"tfcompat against TensorFlow {(folder / 'version.txt').read_text()}, rtol {args.rtol:g}, atol {args.atol:g}")
    for name, value in inputs.items():
        print(f"input  {name} {list(value.shape)} {job['dtypes'][name]}: {'given' if name in given else 'generated'}")
    results = {name: difference(ours[name], value, args.rtol, args.atol) for name, value in theirs.items()}
    for name, (gap, close) in results.items():
        print(f"output {name} {list(theirs[name].shape)}: largest difference {gap:.3g}{'' if close else ', too large'}")
    if not any(np.any(value == value) for value in theirs.values()):
        print("TensorFlow's outputs are all empty or NaN, so this shows little. Give real data with --input.")
    agree = all(close for _, close in results.values())
    print(f"The results {'agree' if agree else 'differ'}. The largest difference is {max(results.values())[0]:.3g}.")
    if not agree:
        with progress.shown("Looking for the first op that diverges"):
            verdict = _first_divergence(tf, reference, inputs, args, folder)
        print(verdict)
    return int(not agree)


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="tfcompat compare",
        description="Runs a SavedModel or a frozen graph on tfcompat and on real TensorFlow, and compares the results.",
        epilog="Exits with 1 if they differ, and with 2 if the model could not be run.",
    )
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL")
    add("--tensorflow", required=True, metavar="PYTHON", help="a Python that has TensorFlow 1.15 or 2.x")
    add("--input", action="append", default=[], metavar="NAME=FILE.npy", help="default: random values")
    add("--output", action="append", metavar="NAME", help="default: all of the signature's, or the graph's last nodes")
    add("--signature", help="default: the only one, or serving_default")
    add("--tags", help="comma-separated; default: the only set, or serve")
    add("--size", type=int, help="of unknown dimensions in generated inputs (default: sizes that work)")
    add("--seed", type=int, default=0, help="for generated inputs")
    add("--rtol", type=float, default=1e-4, help="relative tolerance (default: %(default)s)")
    add("--atol", type=float, default=1e-5, help="absolute tolerance (default: %(default)s)")
    args = parser.parse_args(argv)
    if min(args.size or 0, args.seed, args.rtol, args.atol) < 0:
        parser.error("--size, --seed, --rtol and --atol cannot be negative")
    try:
        with tempfile.TemporaryDirectory(prefix="tfcompat-compare-") as folder, switches.scoped():
            return _compare(args, Path(folder))
    except (UsageError, errors.OpError) as error:
        print(f"tfcompat compare: {error}", file=sys.stderr)
        return 2
