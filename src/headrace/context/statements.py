"""What run_query() and load_result() give back."""

import datetime
import json
from collections.abc import Iterator, Mapping
from decimal import Decimal
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from headrace.warehouses.connection import Rows

_PARTS = ("response", "data", "table")


class Response:
    def __init__(self, message: Any = "OK", code: Any = None, rows_affected: Any = None) -> None:
        self._message = message
        self.code = code
        self.rows_affected = rows_affected
        self.query_id = None

    def __str__(self) -> str:
        return str(self._message)

    def to_dict(self, omit_none: bool = True) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if value is not None}


class Statement(Mapping[str, Any]):
    """One statement's result. The agate table is built only if a template asks for it."""

    def __init__(self, response: Any, rows: "Rows | None" = None, table: Any = None) -> None:
        self.response = response
        self._rows = rows
        self._table = table

    @property
    def table(self) -> Any:
        if self._table is None:
            self._table = agate_table(*(self._rows or ([], [])))
        return self._table

    @property
    def data(self) -> list[tuple[Any, ...]]:
        return [row.values() for row in self.table.rows]

    def raw_rows(self) -> list[tuple[Any, ...]]:
        return self.data if self._rows is None else self._rows.rows

    def __getitem__(self, key: str) -> Any:
        if key not in _PARTS:
            raise KeyError(key)
        return getattr(self, key)

    def __iter__(self) -> Iterator[str]:
        return iter(_PARTS)

    def __len__(self) -> int:
        return len(_PARTS)


@cache
def _integer_type() -> Any:
    import agate

    class Integer(agate.data_types.DataType):  # type: ignore[misc]
        """Whole numbers stay int, as in dbt, so that range() and `is integer` work on them."""

        def cast(self, value: Any) -> Any:
            if value is not None and type(value) is not int:
                raise agate.CastError(f"'{value}' is not a whole number.")
            return value

        def jsonify(self, value: Any) -> Any:
            return value

    return Integer()


def agate_table(names: list[str], rows: list[tuple[Any, ...]]) -> Any:
    import agate

    seen: dict[str, int] = {}
    keys = []
    for name in names:
        seen[name] = seen.get(name, 0) + 1
        keys.append(name if seen[name] == 1 else f"{name}_{seen[name]}")
    columns = list(zip(*rows, strict=True)) or [()] * len(names)
    typed = [_typed(column) for column in columns]
    labels = tuple(keys)
    built = [agate.Row(row, labels) for row in zip(*(cells for _, cells in typed), strict=True)]
    return agate.Table(built, labels, [kind for kind, _ in typed], _is_fork=True)


@cache
def _agate_type(name: str) -> Any:
    import agate

    return agate.Text(null_values=()) if name == "Text" else getattr(agate, name)()


def _typed(cells: tuple[Any, ...]) -> tuple[Any, Any]:
    kind = next((type(cell) for cell in cells if cell is not None), int)
    if kind is int:
        return _integer_type(), cells
    if kind is float:
        return _agate_type("Number"), [c if c is None else Decimal(repr(c)) for c in cells]
    names = {Decimal: "Number", bool: "Boolean", datetime.date: "Date", str: "Text"}
    if name := (names | {datetime.datetime: "DateTime"}).get(kind):
        return _agate_type(name), cells
    return _agate_type("Text"), [c if c is None else _text(c) for c in cells]


def _text(value: Any) -> str:
    def scalar(item: Any) -> Any:
        if isinstance(item, Decimal):
            return float(item)
        return item.isoformat() if hasattr(item, "isoformat") else str(item)

    return (
        json.dumps(value, default=scalar) if isinstance(value, (list, dict, tuple)) else str(value)
    )
