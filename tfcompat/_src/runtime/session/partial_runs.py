"""`Session.partial_run`: one step taken in pieces."""

from collections.abc import Callable, Sequence

from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.pruning import Element, Needed
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.runtime.compile.kernel_calls import Value
from tfcompat._src.types.checks import invalid


class PartialRun:
    """Keeps every value computed so far, and feeds it to the later pieces."""

    def __init__(self, fetches: Sequence[Element], feeds: Sequence[Tensor]) -> None:
        self._declared = {id(each) for each in (*fetches, *feeds)}
        self._open_fetches = {id(each) for each in fetches}
        self._open_feeds = {id(tensor): tensor for tensor in feeds}
        self._known: dict[int, tuple[Tensor, Value]] = {}

    @property
    def finished(self) -> bool:
        return not self._open_fetches and not self._open_feeds

    def advance(
        self,
        elements: Sequence[Element],
        fed: Sequence[Tensor],
        arrays: Sequence[Value],
        execute: Callable[..., list[Value]],
    ) -> list[Value]:
        for group, still_open, kind, done in (
            (fed, self._open_feeds, "feed", "fed"),
            (elements, self._open_fetches, "fetch", "fetched"),
        ):
            for each in group:
                if id(each) not in still_open:
                    why = (
                        f"has already been {done}"
                        if id(each) in self._declared
                        else "was not specified in partial_run_setup"
                    )
                    raise invalid(f"The {kind} {each.name} {why}.")
        for tensor, array in zip(fed, arrays):
            self._known[id(self._open_feeds.pop(id(tensor)))] = tensor, array
        needed = Needed(self._known.keys() | self._open_feeds.keys()).add(elements)
        if missing := [tensor.name for key, tensor in self._open_feeds.items() if key in needed.tensors]:
            raise invalid(f"A fetch can't be computed from the feeds that have been fed so far: {missing} are missing.")
        kept = [t for node in needed.nodes for t in node.outputs if id(t) not in self._known and not t.dtype.is_ref]
        targets = [element for element in elements if isinstance(element, Operation) or element.dtype.is_ref]
        values = (
            execute([*kept, *targets], *zip(*self._known.values()))
            if self._known
            else execute([*kept, *targets], (), ())
        )
        self._known.update((id(tensor), (tensor, value)) for tensor, value in zip(kept, values))
        self._open_fetches -= set(map(id, elements))
        latest = {id(target): value for target, value in zip(targets, values[len(kept) :])}
        return [latest[id(each)] if id(each) in latest else self._known[id(each)][1] for each in elements]
