"""A directed graph of unique ids. Nothing here recurses, so depth has no limit."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

Edges = Mapping[str, Sequence[str]]


class Graph:
    def __init__(self, parents: Edges) -> None:
        self.parents = parents

    @cached_property
    def children(self) -> dict[str, list[str]]:
        children: dict[str, list[str]] = {key: [] for key in self.parents}
        for key, parents in self.parents.items():
            for parent in parents:
                children[parent].append(key)
        return children

    @cached_property
    def order(self) -> list[str]:
        """Parents before children. Vertices on or below a cycle are left out."""
        waiting = {key: len(parents) for key, parents in self.parents.items()}
        order = [key for key, count in waiting.items() if not count]
        children = self.children
        for key in order:
            for child in children[key]:
                waiting[child] -= 1
                if not waiting[child]:
                    order.append(child)
        return order

    def cycle(self) -> list[str] | None:
        if len(self.order) == len(self.parents):
            return None
        stuck = self.parents.keys() - self.order
        path: dict[str, int] = {}
        key = min(stuck)
        while key not in path:
            path[key] = len(path)
            key = min(stuck.intersection(self.parents[key]))
        return [*list(path)[path[key] :], key][::-1]

    def ancestors(self, start: Iterable[str], depth: int | None = None) -> set[str]:
        return _reach(self.parents, start, depth)

    def descendants(self, start: Iterable[str], depth: int | None = None) -> set[str]:
        return _reach(self.children, start, depth)


def _reach(edges: Edges, start: Iterable[str], depth: int | None) -> set[str]:
    found: set[str] = set()
    frontier = set(start)
    while frontier and depth != 0:
        frontier = {other for key in frontier for other in edges[key]} - found
        found |= frontier
        depth = None if depth is None else depth - 1
    return found
