"""What lies upstream and downstream of a node or column, for `headrace lineage`."""

from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct

from headrace.impact.flow import WHOLE, Flow, Spot, Step
from headrace.impact.mermaid import flowchart
from headrace.impact.wording import one_line
from headrace.lineage import ALL, Column

_VALUE_KINDS = ("copy", "rename", "derive", "unknown", "")


class Vertex(Struct):
    id: str
    unique_id: str
    name: str
    resource_type: str
    column: str | None
    type: str | None
    unknown: str | None

    @property
    def label(self) -> str:
        return self.name if self.column is None else f"{self.name}.{self.column}"


class Link(Struct, frozen=True):
    """`source` feeds `target`. Between whole nodes, `kind` is empty."""

    source: str
    target: str
    kind: str


class Input(Struct):
    unique_id: str
    name: str
    column: str
    kind: str


class Output(Struct):
    name: str
    type: str | None
    inputs: list[Input]


class Tree(Struct):
    root: str
    vertices: dict[str, Vertex] = {}
    upstream: list[Link] = []
    downstream: list[Link] = []
    # For a whole node: its columns, of which `*` stands for those that are not known by name.
    columns: list[Output] = []
    rows: list[Input] = []


def grow(flow: Flow, root: Spot, depth: int | None) -> Tree:
    members, tree = flow.manifest.members, Tree(_id(root))

    def note(spot: Spot) -> str:
        member, trace = members[spot.node], flow.lineage.of(spot.node)
        column = trace.by_name.get(spot.column)
        tree.vertices[_id(spot)] = Vertex(
            *(_id(spot), spot.node, member.label_in_logs, member.resource_type),
            spot.column or None,
            column.type if column else None,
            trace.unknown.message if trace.unknown else None,
        )
        return _id(spot)

    def walk(steps: Callable[[Spot], Iterable[Step]], is_up: bool) -> list[Link]:
        links: dict[Link, None] = {}
        seen, pending = {root}, [(root, 0)]
        for spot, level in pending:
            for other, how in steps(spot) if depth is None or level < depth else ():
                if members[other.node].resource_type not in ("test", "unit_test"):
                    ends = (note(other), _id(spot)) if is_up else (_id(spot), note(other))
                    links[Link(*ends, how)] = None
                    # What chooses rows is named, but following it would draw every ancestor.
                    if other not in seen and (not is_up or how in _VALUE_KINDS):
                        seen.add(other)
                        pending.append((other, level + 1))
        return list(links)

    def parents(spot: Spot) -> list[Step]:
        keys = {*members[spot.node].parents, *flow.lineage.of(spot.node).tables}
        return [Step(Spot(key), "") for key in sorted(keys)]

    note(root)
    if root.column != WHOLE:
        tree.upstream = walk(lambda spot: _inputs(flow, spot), True)
        tree.downstream = walk(flow.onward, False)
        return tree
    tree.upstream = walk(parents, True)
    tree.downstream = walk(lambda s: [Step(Spot(key), "") for key in flow.readers(s.node)], False)
    trace = flow.lineage.of(root.node)
    for column in (*trace.columns, *filter(None, [trace.others]), Column(WHOLE, None, trace.rows)):
        inputs = [
            Input(e.node, members[e.node].label_in_logs, e.column, e.kind) for e in column.inputs
        ]
        tree.columns.append(Output(column.name, column.type, inputs))
    tree.rows = tree.columns.pop().inputs
    return tree


def _id(spot: Spot) -> str:
    return f"{spot.node}:{spot.column}" if spot.column else spot.node


def _inputs(flow: Flow, spot: Spot) -> Iterator[Step]:
    trace = flow.lineage.of(spot.node)
    if spot.column == ALL:
        columns = [*trace.columns, trace.others]
    else:
        columns = [trace.column(spot.column) if spot.column else None]
    for edge in (*(e for column in columns if column for e in column.inputs), *trace.rows):
        yield Step(Spot(edge.node, edge.column), edge.kind)
    if trace.unknown or spot.column == WHOLE:
        for parent in flow.manifest.members[spot.node].parents:
            yield Step(Spot(parent), "unknown")


def tree_text(tree: Tree) -> str:
    root = tree.vertices[tree.root]
    lines = [_describe(root, [])]
    if tree.columns:
        lines += ["", "Columns"]
        heads = [f"{column.name} {column.type or ''}".strip() for column in tree.columns]
        width = min(40, max(map(len, heads)))
        for head, column in zip(heads, tree.columns, strict=True):
            lines.append(f"  {head:<{width}}  {_listed(column.inputs)}".rstrip())
    if tree.rows:
        lines += ["", "Rows are chosen by", *(f"  {_listed([each])}" for each in tree.rows)]
    turned = [Link(link.target, link.source, link.kind) for link in tree.upstream]
    for title, links in (("Upstream", turned), ("Downstream", tree.downstream)):
        lines += ["", title, *(_branches(tree, links) if links else ["  nothing"])]
    return "\n".join(map(one_line, lines))


def _listed(inputs: list[Input]) -> str:
    return ", ".join(f"{each.name}.{each.column} ({each.kind})" for each in inputs)


def _describe(vertex: Vertex, kinds: list[str]) -> str:
    notes = [*filter(None, kinds)]
    if vertex.resource_type != "model":
        notes.append(vertex.resource_type.replace("_", " "))
    text = " ".join(
        filter(None, [vertex.label, vertex.type, f"({', '.join(notes)})" * bool(notes)])
    )
    return text + f" [unknown: {vertex.unknown}]" * bool(vertex.unknown)


def _branches(tree: Tree, links: list[Link]) -> Iterator[str]:
    """A vertex's branches are drawn where it first appears."""
    below: dict[str, dict[str, list[str]]] = {}
    for link in links:
        below.setdefault(link.source, {}).setdefault(link.target, []).append(link.kind)
    drawn: set[str] = set()
    pending: list[tuple[str, list[str], str, str]] = [(tree.root, [], "", "")]
    while pending:
        key, kinds, lead, indent = pending.pop()
        branches = below.get(key, {})
        if lead:
            repeat = " ..." * (key in drawn and bool(branches))
            yield f"{lead}{_describe(tree.vertices[key], kinds)}{repeat}"
        if key not in drawn:
            drawn.add(key)
            for number, (target, hows) in enumerate(reversed(branches.items())):
                fork, trunk = ("├─ ", "│  ") if number else ("└─ ", "   ")
                pending.append((target, hows, indent + fork, indent + trunk))


def tree_mermaid(tree: Tree) -> str:
    labels: dict[str, str] = {}
    taken: set[str] = set()
    for key, vertex in tree.vertices.items():
        label = vertex.label + " (unknown)" * bool(vertex.unknown)
        labels[key] = key if label in taken else label
        taken.add(label)
    links = [*tree.upstream, *tree.downstream]
    exposures = {labels[k] for k, v in tree.vertices.items() if v.resource_type == "exposure"}
    edges = [(labels[link.source], labels[link.target], link.kind) for link in links]
    return flowchart(edges, [labels[tree.root]], exposures)
