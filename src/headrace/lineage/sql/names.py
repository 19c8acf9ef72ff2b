"""What the names in one `select` refer to."""

from collections.abc import Callable, Mapping, Sequence

from headrace.lineage.sql.values import Input, Table, Value, computed, either

# Words that parse as columns, and that a warehouse supplies itself where no table has them.
_SUPPLIED = frozenset(
    {
        *("year", "quarter", "month", "week", "day", "hour", "minute", "second", "millisecond"),
        *("years", "quarters", "months", "weeks", "days", "hours", "minutes", "seconds"),
        *("milliseconds", "microseconds", "nanoseconds"),
        *("microsecond", "nanosecond", "dayofweek", "dayofyear", "dow", "doy", "epoch", "date"),
        *("isoweek", "isoyear", "yy", "yyyy", "mm", "dd", "hh", "mi", "ss", "ms"),
        *("sysdate", "user", "current_role", "current_schema", "current_catalog", "session_user"),
        *("level", "rowid", "ctid", "_table_suffix", "_partitiontime", "_partitiondate"),
        *("_file_name", "_metadata", "$path", "$partition"),
    }
)


class Findings:
    """What resolving names has shown, over all the SQL of a node."""

    def __init__(self) -> None:
        self.named: set[Input] = set()
        # Each name that was not found, with the tables in which it was looked for.
        self.unresolved: dict[str, list[Table]] = {}


class Frame:
    """The tables of a `from` clause, the aliases defined so far, and the enclosing query."""

    def __init__(
        self, findings: Findings, ctes: Mapping[str, Table], outer: "Frame | None" = None
    ) -> None:
        self.findings = findings
        self.ctes = ctes
        self.outer = outer
        self.tables: dict[str, Table] = {}
        # What `*` gives.
        self.joined = Table([])
        self.aliases: dict[str, Value] = {}
        # Some warehouses let a join, or an earlier column, use an alias before it is defined.
        self.ahead: dict[str, Callable[[], Value]] = {}
        self.is_joining = True
        # After the select list, warehouses disagree on whether an alias hides a column.
        self.aliases_compete = False
        # Set for a plain subquery in `from`, which sees its neighbours only as a last resort.
        self.is_fallback = False
        self.windows: dict[str, object] = {}
        # Set while the select list is read.
        self.aggregates = False
        self.multipliers: list[Value] = []

    def table(self, name: str) -> Table | None:
        frame: Frame | None = self
        while frame is not None and name not in frame.tables:
            frame = frame.outer
        return frame.tables[name] if frame else None

    def resolve(self, parts: Sequence[str]) -> Value:
        """A dotted name: any qualifiers, a column, and any fields within it."""
        last = len(parts) - 1
        for at in range(min(last, 3)):
            if (table := self.table(parts[at])) is not None:
                value, fields = self.column_of(table, parts[at + 1]), parts[at + 2 :]
                break
            if at == 0 and self.joined.listed(parts[0]):
                value, fields = self.column(parts[0]), parts[1:]
                break
        else:
            value, fields = self.column(parts[0]), parts[1:]
        return computed([value], *fields) if fields else value

    def column_of(self, table: Table, name: str) -> Value:
        value = table.listed(name)
        if value is None:
            return self._settle(name, table.guesses(name), table.expected(name), [table])
        self.findings.named |= value.inputs
        return value

    def column(self, name: str) -> Value:
        found: list[Value] = []
        expected: list[Value] = []
        searched: list[Table] = []
        frame: Frame | None = self
        while frame is not None:
            if not (found and frame.is_fallback):
                alias, value = frame.aliases.get(name), frame.joined.listed(name)
                if value is not None:
                    found += [value, alias] if alias and frame.aliases_compete else [value]
                    return self._settle(name, found, [])
                found += frame.joined.guesses(name)
                if alias is not None:
                    # `x + 1 as x` shows that there is a column x, which comes before the alias.
                    is_hidden = any(column == name for _, column, _ in alias.inputs)
                    if found and is_hidden and not frame.aliases_compete:
                        return self._settle(name, found, [])
                    return self._settle(name, [*found, alias], [])
                if (
                    name in frame.ahead
                    and (frame.is_joining or not found)
                    and not frame.is_fallback
                ):
                    return self._settle(name, found + frame.early(name, bool(found)), [])
                if name in frame.tables:
                    return self._settle(name, [*found, frame.tables[name].everything()], [])
                expected += frame.joined.expected(name)
                searched.append(frame.joined)
            frame = frame.outer
        return self._settle(name, found, expected, searched)

    def early(self, name: str, is_optional: bool) -> list[Value]:
        """The value of an alias that is not defined yet."""
        define, unresolved = self.ahead.pop(name), dict(self.findings.unresolved)
        value = define()
        self.ahead[name] = define
        if is_optional and len(self.findings.unresolved) > len(unresolved):
            self.findings.unresolved = unresolved
            return []
        return [value]

    def _settle(
        self, name: str, found: list[Value], expected: list[Value], searched: Sequence[Table] = ()
    ) -> Value:
        # A name that only may be elsewhere still counts as read from a parent that has lost it.
        for value in found + expected:
            self.findings.named |= value.inputs
        if found:
            return either(found)
        if name in _SUPPLIED or name.startswith("metadata$"):
            return Value(mark=name)
        self.findings.unresolved[name] = [*self.findings.unresolved.get(name, ()), *searched]
        return either(expected) if expected else Value(mark=name)
