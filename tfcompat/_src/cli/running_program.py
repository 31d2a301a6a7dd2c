"""The program that this process runs, for choices that are made once it is under way."""

import functools
import os
import sys
import traceback
from pathlib import Path

from tfcompat._src.cli import keras_choice, pins, sources
from tfcompat._src.cli.program import Program, Source, parse, search_folders
from tfcompat._src.keras_bridge import selection
from tfcompat._src.process.own_code import is_the_programs_own

launched: Program | None = None  # set by the launcher


def _notebook_cells() -> list[Source]:
    """The saved notebook, which Jupyter names for its kernels, and the cells that have been run."""
    notebook = Path(os.environ.get("JPY_SESSION_NAME", "notebook"))
    try:
        texts = [text for _, text in sources.code_cells(notebook)]
    except sources.Unreadable:
        texts = []
    texts += getattr(sys.modules["__main__"], "In", ())
    parsed: list[Source] = []
    for text in texts:
        aliases = parsed[-1].scan.aliases if parsed else None
        parsed += filter(None, [sources.parse_cell(notebook, text, aliases)])
    return parsed


def current() -> Program:
    """The launcher's program. Without one, the main script and the user's files that are calling now."""
    if launched:
        return launched
    names = [getattr(sys.modules["__main__"], "__file__", None)]
    names += reversed([frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe())])
    own = (name for name in dict.fromkeys(names) if name and name.endswith(".py") and is_the_programs_own(name))
    files = [Path(name) for name in own if os.path.isfile(name)]
    cells = _notebook_cells() if "IPython" in sys.modules else []
    if "-c" in sys.orig_argv[:-1] and sys.argv[:1] == ["-c"]:
        cells += filter(None, [parse(Path("<string>"), sys.orig_argv[sys.orig_argv.index("-c") + 1])])
    return Program(files, search_folders(files[0].parent if files else Path()), sys.argv[1:], cells)


@selection.has_plain_keras_only.fill
@functools.cache
def _has_plain_keras_only() -> bool:
    return keras_choice.has_plain_keras_only(current())


@selection.is_pinned_before.fill
@functools.cache
def _is_pinned_before(release: str) -> bool:
    return pins.are_before(pins.nearest(current().folders[0]), release)


@selection.pins_rule_out_keras.fill
@functools.cache
def _pins_rule_out_keras(releases: str) -> bool:
    return any(pin.rules_out_keras(releases) for pin in pins.nearest(current().folders[0]))


@selection.keras_of_program.fill
def _() -> selection.Choice | None:
    shown = keras_choice.of_program(current())
    if shown or (launched and keras_choice.uses_keras(launched)):  # the launcher has said which
        return shown
    imported = sorted(keras_choice.LIBRARIES_OF_KERAS_2 & sys.modules.keys())
    return selection.Choice(2, f"{imported[0]} needs it") if imported else None
