"""PIVOT and UNPIVOT, both as a suffix of a table and as a statement."""

from sqlglot import exp

from headrace.lineage.sql.expressions import Expressions
from headrace.lineage.sql.names import Frame
from headrace.lineage.sql.values import Table, computed, opaque


def pivoted(table: Table, pivot: exp.Expr, frame: Frame, expressions: Expressions) -> Table:
    """`frame` holds `table` alone."""
    args = pivot.args
    is_statement = pivot.this is not None
    fields = pivot.expressions if is_statement else args.get("fields") or []
    if args.get("unpivot"):
        if is_statement:
            into = args.get("into")
            names = [into.this.name, *(e.name for e in into.expressions)] if into else []
            names, sources = names or ["name", "value"], fields
        else:
            targets = [fields[0].this, *pivot.expressions]
            names = [each.name for target in targets for each in target.find_all(exp.Identifier)]
            sources = fields[0].expressions
        value = expressions.values(list(sources), frame)
        used = _columns_in(sources, frame, expressions)
        added = [(name.lower(), computed([value], str(at))) for at, name in enumerate(names)]
        kept = table.without(used)
        return kept.holding(kept.columns + added).chosen_by(value, "filter")

    measures = (args.get("using") or []) if is_statement else pivot.expressions
    keys = [field.this if isinstance(field, exp.In) else field for field in fields]
    value = expressions.values([*measures, *fields, args.get("default_on_null")], frame)
    if group := args.get("group"):
        kept = table.holding(
            [(each.name.lower(), expressions.value(each, frame)) for each in group.expressions], []
        )
    else:
        kept = table.without(_columns_in([*measures, *keys], frame, expressions))
    kept = kept.chosen_by(kept.everything(), "group")
    labels = [each.name.lower() for each in args.get("columns") or ()]
    is_fixed = all(
        isinstance(field, exp.In) and not field.find(exp.PivotAny, exp.Query) for field in fields
    )
    if is_statement and is_fixed and len(fields) == 1 and len(measures) < 2:
        suffix = f"_{measures[0].alias}" if measures and measures[0].alias else ""
        labels = [f"{each.alias_or_name}{suffix}".lower() for each in fields[0].expressions]
    if not labels or not is_fixed:  # The data decides the names.
        return kept.holding(kept.columns, [*kept.rests, opaque(value)])
    return kept.holding(kept.columns + [(label, computed([value], label)) for label in labels])


def _columns_in(nodes: list[exp.Expr], frame: Frame, expressions: Expressions) -> set[str]:
    names: set[str] = set()
    for node in nodes:
        if picker := node.find(exp.Columns):
            names.update(name for name, _ in expressions.matched(picker, frame).columns)
        else:
            names.update(column.name.lower() for column in node.find_all(exp.Column))
    return names
