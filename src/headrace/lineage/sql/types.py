"""The type of an expression, where every warehouse agrees on it."""

from collections.abc import Mapping

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import SqlglotError

from headrace.lineage.sql.values import common_type

_FIXED: dict[type, str] = {
    **dict.fromkeys((exp.Boolean, exp.And, exp.Or, exp.Not), "boolean"),
    **dict.fromkeys((exp.Count, exp.RowNumber, exp.Rank, exp.DenseRank), "bigint"),
    **dict.fromkeys((exp.Lower, exp.Upper, exp.Trim, exp.MD5, exp.ConcatWs), "text"),
    exp.CurrentDate: "date",
}
# These give one of their first argument's values.
_KEEPS = (
    *(exp.Paren, exp.Window, exp.Filter, exp.IgnoreNulls, exp.RespectNulls, exp.AnyValue),
    *(exp.FirstValue, exp.LastValue, exp.Nullif),
)
_DEEPEST = 20


class Types:
    def __init__(self, grammar: Dialect) -> None:
        self._grammar = grammar
        self._written: dict[object, str] = {}

    def spelled(self, kind: exp.DataType | str) -> str:
        if kind not in self._written:
            built = exp.DataType.build(kind) if isinstance(kind, str) else kind
            self._written[kind] = built.sql(self._grammar).lower()
        return self._written[kind]

    def fields(self, kind: str | None) -> list[tuple[str, str | None]]:
        """The names and types within a struct type. Any other type has none."""
        if not kind or not kind.lower().startswith(("struct", "row")):
            return []
        try:
            built = exp.DataType.build(kind, dialect=self._grammar)
        except SqlglotError:
            return []
        fields = built.expressions if built.is_type(exp.DType.STRUCT) else []
        if not all(isinstance(field, exp.ColumnDef) for field in fields):
            return []
        return [(each.name.lower(), each.kind and self.spelled(each.kind)) for each in fields]

    def of(self, node: exp.Expr, columns: Mapping[int, str | None], depth: int = 0) -> str | None:
        """`columns` has the type of each column reference within `node`, by its id."""
        if isinstance(node, exp.Column):
            return columns.get(id(node))
        if isinstance(node, exp.Cast):
            return None if node.to.this == exp.DType.UNKNOWN else self.spelled(node.to)
        if isinstance(node, exp.Null):
            return "null"
        if isinstance(node, exp.Literal):
            if node.is_string:
                return self.spelled("text")
            return self.spelled("int") if node.name.isdecimal() and len(node.name) < 10 else None
        if type(node) in _FIXED or isinstance(node, exp.Predicate):
            return self.spelled(_FIXED.get(type(node), "boolean"))
        if isinstance(node, _KEEPS):
            choices = [node.this]
        elif isinstance(node, exp.Coalesce | exp.Min | exp.Max):
            choices = [node.this, *node.expressions]
        elif isinstance(node, exp.Case):
            choices = [*(each.args["true"] for each in node.args["ifs"]), node.args.get("default")]
        elif isinstance(node, exp.If):
            choices = [node.args["true"], node.args.get("false")]
        else:
            return None
        if depth > _DEEPEST:
            return None
        return common_type([self.of(each, columns, depth + 1) for each in choices if each])
