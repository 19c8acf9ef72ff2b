"""Where the values of tagged columns end up."""

from collections.abc import Iterator
from heapq import heappop, heappush
from typing import NamedTuple

from headrace.core.nodes import Code, ColumnInfo, Member
from headrace.lineage import ALL, Column, bare_name, whole_name
from headrace.rules.project import Project
from headrace.rules.rule import Finding, name_of, rule


class _Origin(NamedTuple):
    member: Member
    column: str
    # The model on the way whose SQL could not be traced, if any.
    doubt: Member | None = None


# For each column of one node, the tagged columns whose values it may hold.
_Carried = dict[str, dict[str, _Origin]]


def _is_marked(column: ColumnInfo, tags: list[str]) -> bool:
    marks = [*column.tags, *(key for key, value in column.meta.items() if value is True)]
    return not {str(mark).lower() for mark in marks}.isdisjoint(map(str.lower, tags))


def _inherited(project: Project, member: Member, carried: dict[str, _Carried]) -> _Carried:
    if not isinstance(member, Code):
        return {}
    trace = project.trace(member)
    above = [
        carried[key] for key in dict.fromkeys((*member.parents, *trace.tables)) if key in carried
    ]
    if not above:
        return {}
    if trace.unknown:
        every = (item for columns in above for held in columns.values() for item in held.items())
        return {ALL: {key: origin._replace(doubt=member) for key, origin in every}}

    def held_by(column: Column) -> dict[str, _Origin]:
        found: dict[str, _Origin] = {}
        for edge in column.inputs:
            columns = carried.get(edge.node, {})
            is_all = edge.column == ALL and edge.kind != "copy"
            for name in columns if is_all else (ALL, edge.column):
                found |= columns.get(name, {})
        return found

    names = dict.fromkeys([*trace.by_name, *(name for columns in above for name in columns)])
    columns = {name: trace.column(name) for name in names}
    return {name: held for name, column in columns.items() if column and (held := held_by(column))}


def _marked(member: Member, tags: list[str]) -> list[str]:
    columns: dict[str, ColumnInfo] = getattr(member, "columns", {})
    return [
        n
        for n, column in columns.items()
        if (column.tags or column.meta) and _is_marked(column, tags)
    ]


def _carried(project: Project, tags: list[str], cleared_by: list[str]) -> dict[str, _Carried]:
    members, order = project.manifest.members, project.manifest.graph.order
    rank = {key: index for index, key in enumerate(order)}
    pending = [rank[key] for key in order if _marked(members[key], tags)]
    carried: dict[str, _Carried] = {}
    # Parents first. A reader that uses no ref() may be out of order, and is then visited again.
    while pending:
        key = order[heappop(pending)]
        while pending and order[pending[0]] == key:
            heappop(pending)
        member, before = members[key], carried.get(key, {})
        own = _inherited(project, member, carried)
        for name in _marked(member, tags):
            own.setdefault(whole_name(name), {f"{key}.{name}": _Origin(member, name)})
        for name in _marked(member, cleared_by):
            own.pop(bare_name(name), None)
        if any(not held.keys() <= before.get(name, {}).keys() for name, held in own.items()):
            carried[key] = own | {name: held | own.get(name, {}) for name, held in before.items()}
            for reader in project.readers(member):
                if reader.resource_type in ("model", "snapshot"):
                    heappush(pending, rank[reader.unique_id])
    return carried


def _route(origin: _Origin) -> str:
    tagged = f"the tagged {name_of(origin.member)}.{origin.column}"
    if origin.doubt:
        return f"may hold {tagged}, as '{name_of(origin.doubt)}' cannot be traced"
    return f"holds {tagged}"


@rule("lineage")
def exposed_sensitive_columns(
    project: Project,
    *,
    tags: list[str] = ["pii", "contains_pii"],
    cleared_by: list[str] = ["masked"],
    exposure_tags: list[str] = ["external", "public"],
) -> Iterator[Finding]:
    """A tagged column reaches a public model, or an exposure with one of `exposure_tags`.

    A column is tagged by one of `tags`, or by such a key set to true in its `meta`. It reaches
    every column that is copied or computed from it, up to one tagged with `cleared_by`. Joining or
    filtering on it does not count. A model that cannot be traced is taken to pass on everything.
    """
    carried = _carried(project, tags, cleared_by)
    hint = f"Leave it out, or mask it and tag the masked column `{(cleared_by or ['masked'])[0]}`."
    for model in project.models:
        for column, held in (
            carried.get(model.unique_id, {}).items() if model.access == "public" else ()
        ):
            what = "" if column == ALL else f"column '{column}' of the "
            for key, origin in held.items():
                message = f"The {what}public model '{name_of(model)}' {_route(origin)}."
                related = [origin.member]
                yield Finding(model, message, hint, column, [key], related, near=[column])
    for exposure in project.exposures:
        if {tag.lower() for tag in exposure.tags}.isdisjoint(map(str.lower, exposure_tags)):
            continue
        for parent in map(project.manifest.members.__getitem__, exposure.parents):
            if parent.unique_id not in carried:
                continue
            read = {name for key, name in project.trace(exposure).reads if key == parent.unique_id}
            for column, held in carried[parent.unique_id].items():
                for key, origin in held.items() if ALL in read or column in (ALL, *read) else ():
                    yield Finding(
                        exposure,
                        f"The exposure '{exposure.name}' reads {name_of(parent)}.{column}, which "
                        f"{_route(origin)}.",
                        hint,
                        column,
                        [f"{parent.unique_id} < {key}"],
                        [parent, origin.member],
                        ("depends_on", parent.name),
                    )
