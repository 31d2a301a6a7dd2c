"""What `lint-imports` cannot see: imports for typing alone, imports by string, slots, and the size of folders."""

import ast
import collections
import graphlib
import pickle
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import grimp
import pytest

import tfcompat as tf
from tfcompat._src.names import providers
from tfcompat._src.util.slots import Slot

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "tfcompat" / "_src"
MOST_MODULES = 25
IMPORTERS = {"import_module", "__import__", "import_quietly", "resolve_name"}


@pytest.fixture(scope="module")
def all_imports():
    return grimp.build_graph("tfcompat", cache_dir=None)


def edges(graph):
    return [(module, other) for module in graph.modules for other in graph.find_modules_directly_imported_by(module)]


def reachable(start, successors):
    seen, pending = set(), [start]
    while pending:
        found = successors[pending.pop()] - seen
        seen |= found
        pending += found
    return seen


def test_no_modules_import_each_other_at_run_time():
    sorter = graphlib.TopologicalSorter()
    for module, other in edges(grimp.build_graph("tfcompat", exclude_type_checking_imports=True, cache_dir=None)):
        sorter.add(module, other)
    sorter.prepare()  # raises CycleError, with the modules


def test_imports_for_typing_obey_the_layers(all_imports):
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    (order,) = [contract["layers"] for contract in contracts if contract["type"] == "layers"]
    layers = [set(layer.split(" | ")) for layer in order]
    assert not all_imports.find_illegal_dependencies_for_layers(layers, containers={"tfcompat._src"})


def test_imports_for_typing_put_no_folder_in_a_cycle(all_imports):
    siblings = collections.defaultdict(set)
    for module, other in edges(all_imports):
        ours, theirs = module.split("."), other.split(".")
        if depth := next((i + 1 for i, (a, b) in enumerate(zip(ours, theirs)) if a != b), None):
            siblings[".".join(ours[:depth])].add(".".join(theirs[:depth]))
    folders = [name for name in siblings if all_imports.find_children(name)]
    assert [name for name in folders if name in reachable(name, siblings)] == []


def imports_by_string(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] in IMPORTERS:
            if any(word in ast.unparse(node) for word in ("tfcompat", "__package__", "__name__")):
                yield f"{path.relative_to(SOURCE)}:{node.lineno}"


def test_only_the_name_tables_import_by_string():
    importing = [path for path in SOURCE.rglob("*.py") if any(name in path.read_text("utf-8") for name in IMPORTERS)]
    found = [line for path in importing for line in imports_by_string(path)]
    assert found, "the name tables do import by string"
    assert [line for line in found if Path(line).parts[0] != "names"] == []


def test_no_folder_is_too_large():
    sizes = collections.Counter(path.parent for path in SOURCE.rglob("*.py") if path.name != "__init__.py")
    assert {folder: size for folder, size in sizes.items() if size > MOST_MODULES} == {}


def test_every_slot_is_filled_by_its_provider():
    for name in providers.PROVIDERS:
        providers.load(name)
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("tfcompat._src.")]
    slots = [value for module in modules for value in vars(module).values() if type(value) is Slot]
    assert slots and [slot.name for slot in slots if slot.call == slot._load_then_call] == []


def test_a_slot_that_nothing_fills_says_so():
    with pytest.raises(ImportError, match="Nothing has provided 'new_graph'"):
        Slot("new_graph").call()


def test_a_tensor_works_in_a_process_that_only_unpickled_it():
    program = "import pickle, sys; print((pickle.load(sys.stdin.buffer)[1:] * 2).numpy())"
    stored = pickle.dumps(tf.constant([1, 2, 3]))
    result = subprocess.run([sys.executable, "-c", program], input=stored, capture_output=True, check=True)
    assert result.stdout.strip() == b"[4 6]"


def test_no_code_asks_for_the_exact_type_of_a_symbolic_tensor():
    """In the 1.15 dialect they are of a subclass."""
    exact = re.compile(r"type\(.*\) (is|==|is not|!=) SymbolicTensor")
    assert [path.name for path in SOURCE.rglob("*.py") if exact.search(path.read_text("utf-8"))] == []
