"""What column lineage shows, before anything is built."""

from collections.abc import Iterator
from heapq import heappop, heappush
from typing import TYPE_CHECKING, NamedTuple

from headrace.core.nodes import Code, ColumnInfo, Member, Model, Resource
from headrace.core.resources import Exposure, Source
from headrace.rules.project import Project, plain_name
from headrace.rules.rule import Finding, name_of, rule
from headrace.warehouses.dialect import Dialect

if TYPE_CHECKING:
    from headrace.lineage import Column, Trace

# As lineage writes it: every column of a node.
_ALL = "*"


def _whole(name: str) -> str:
    """`a.b` describes a field of the column `a`."""
    return plain_name(name.partition(".")[0])


def _not_produced(model: Model, trace: "Trace") -> list[str]:
    return [
        name
        for name in model.columns
        if trace.column(plain_name(name)) is None and trace.column(_whole(name)) is None
    ]


def _not_declared(resource: Resource, trace: "Trace") -> list[str]:
    columns = getattr(resource, "columns", ())
    declared = {spelling for name in columns for spelling in (plain_name(name), _whole(name))}
    return [column.name for column in trace.columns if column.name not in declared]


def _types_differ(dialect: Dialect, promised: str, inferred: str) -> bool:
    first, second = dialect.types.parse(promised), dialect.types.parse(inferred)
    # Lineage knows a decimal's sizes, but not a text's length.
    by_size = first.name == "decimal" and dialect.contracts_compare_sizes
    return first != second if by_size else first.name != second.name


@rule("contracts")
def contract_drift(project: Project) -> Iterator[Finding]:
    """A contract's columns differ from those that the model's SQL gives.

    The build would fail. Types are compared only where the SQL makes them certain, as a cast does.
    """
    for model in project.models:
        if not (model.contract.enforced and model.columns):
            continue
        trace, who = project.trace(model), name_of(model)
        if trace.unknown:
            continue
        for name in _not_produced(model, trace):
            message = f"The contract of '{who}' has the column '{name}', but its SQL does not."
            yield Finding(model, message, "Select it, or drop it in a new version.", name, ["gone"])
        for name in _not_declared(model, trace):
            message = f"The SQL of '{who}' gives the column '{name}', which its contract lacks."
            yield Finding(
                model, message, "Declare it, or leave it out.", name, ["new"], near=[name]
            )
        for name, declared in model.columns.items():
            column, promised = trace.column(plain_name(name)), declared.data_type
            if not (column and column.type and promised):
                continue
            if _types_differ(project.runtime.dialect, promised, column.type):
                yield Finding(
                    model,
                    f"The contract of '{who}' says that '{name}' is {promised}, but its SQL gives "
                    f"{column.type}.",
                    f"Cast it to {promised}, or correct the data_type.",
                    name,
                    ["type"],
                    keys=("columns", name, "data_type"),
                )


@rule("lineage")
def documented_columns_not_produced(project: Project) -> Iterator[Finding]:
    """A model's YAML declares a column that its SQL does not give.

    The entry is left over from a rename, and its tests fail. Contracts are `contract_drift`'s.
    """
    for model in project.models:
        if model.columns and not model.contract.enforced:
            trace = project.trace(model)
            for name in () if trace.unknown else _not_produced(model, trace):
                message = (
                    f"The YAML of '{name_of(model)}' has the column '{name}', but its SQL does not."
                )
                yield Finding(model, message, "Rename the entry, or remove it.", name)


@rule("lineage", by_default=False)
def undeclared_columns(project: Project, scope: list[Resource]) -> Iterator[Finding]:
    """A model or seed has a column that its YAML does not declare.

    Such a column has no description and no test.
    """
    for member in scope:
        if isinstance(member, Member) and not (trace := project.trace(member)).unknown:
            for name in _not_declared(member, trace):
                message = f"The column '{name}' of '{name_of(member)}' is not in its YAML."
                yield Finding(member, message, "Add it under `columns`.", name, keys=["columns"])


@rule("lineage", by_default=False)
def unused_columns(project: Project) -> Iterator[Finding]:
    """No reader of a model or source uses one of its columns.

    A column is used if a reader passes it on, computes from it, or joins, filters or groups by it.
    An exposure uses its `meta.referenced_columns` or, with none, every column. A model's primary
    key passes. So do public models, nodes that nothing reads, and those with a reader that cannot
    be traced.
    """
    for member in (*project.sources, *project.models):
        key = member.unique_id
        readers = [
            each
            for each in project.readers(member)
            if each.resource_type not in ("test", "unit_test")
        ]
        if not readers or getattr(member, "access", None) == "public":
            continue
        used = set(map(plain_name, getattr(member, "primary_key", ())))
        for reader in readers:
            trace = project.trace(reader)
            if trace.unknown or not isinstance(reader, (Code, Exposure)):
                used.add(_ALL)
            elif isinstance(reader, Exposure):
                used |= {name for parent, name in trace.reads if parent == key}
            outputs = [*trace.columns, *([trace.others] if trace.others else ())]
            edges = [*trace.rows, *(edge for column in outputs for edge in column.inputs)]
            used |= {edge.column for edge in edges if edge.node == key}
        for column in () if _ALL in used else project.trace(member).columns:
            if (name := column.name) not in used:
                message = f"No reader of '{name_of(member)}' uses its column '{name}'."
                near = () if isinstance(member, Source) else [name]
                yield Finding(member, message, "Remove it.", name, related=readers, near=near)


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
        return {_ALL: {key: origin._replace(doubt=member) for key, origin in every}}

    def held_by(column: "Column") -> dict[str, _Origin]:
        found: dict[str, _Origin] = {}
        for edge in column.inputs:
            columns = carried.get(edge.node, {})
            is_all = edge.column == _ALL and edge.kind != "copy"
            for name in columns if is_all else (_ALL, edge.column):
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
            own.setdefault(_whole(name), {f"{key}.{name}": _Origin(member, name)})
        for name in _marked(member, cleared_by):
            own.pop(plain_name(name), None)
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
            what = "" if column == _ALL else f"column '{column}' of the "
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
                for key, origin in held.items() if _ALL in read or column in (_ALL, *read) else ():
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
