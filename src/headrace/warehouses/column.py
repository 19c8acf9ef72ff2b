"""The Column that adapter.get_columns_in_relation() gives to templates."""

import re
from typing import Any, ClassVar, Self

from headrace.core.errors import CompileError
from headrace.warehouses.relation import quote

_SIZED = re.compile(r"([^(]+)(?:\(\s*(\d+)\s*(?:,\s*(\d+)\s*)?\))?")


class Column:
    TYPE_LABELS: ClassVar[dict[str, str]] = {"STRING": "TEXT"}
    STRINGS = frozenset({"text", "character varying", "character", "varchar"})
    FLOATS = frozenset({"real", "float4", "float", "double precision", "float8", "double"})
    INTEGERS = frozenset({"smallint", "integer", "bigint", "int", "int2", "int4", "int8"})

    def __init__(
        self,
        column: str,
        dtype: str,
        char_size: int | None = None,
        numeric_precision: Any = None,
        numeric_scale: Any = None,
    ) -> None:
        self.column = column
        self.dtype = dtype
        self.char_size = char_size
        self.numeric_precision = numeric_precision
        self.numeric_scale = numeric_scale

    @classmethod
    def translate_type(cls, dtype: str) -> str:
        return cls.TYPE_LABELS.get(dtype.upper(), dtype)

    @classmethod
    def create(cls, name: str, label_or_dtype: str) -> Self:
        return cls(name, cls.translate_type(label_or_dtype))

    @classmethod
    def from_description(cls, name: str, raw_data_type: str) -> Self:
        match = _SIZED.match(raw_data_type)
        if match is None:
            raise CompileError(f"Cannot read the data type '{raw_data_type}'.")
        dtype, first, second = match.groups()
        if second is not None:
            return cls(name, dtype, None, int(first), int(second))
        return cls(name, dtype, int(first) if first else None)

    @classmethod
    def string_type(cls, size: int) -> str:
        return f"character varying({size})"

    @classmethod
    def numeric_type(cls, dtype: str, precision: Any, scale: Any) -> str:
        return dtype if precision is None or scale is None else f"{dtype}({precision},{scale})"

    @property
    def name(self) -> str:
        return self.column

    @property
    def quoted(self) -> str:
        return quote(self.column)

    @property
    def data_type(self) -> str:
        if self.is_string():
            return self.string_type(self.string_size())
        if self.is_numeric():
            return self.numeric_type(self.dtype, self.numeric_precision, self.numeric_scale)
        return self.dtype

    expanded_data_type = data_type

    def reported(self) -> "Column":
        """As templates expect it. The engine keeps the whole type in `dtype`; dbt may split it."""
        return self

    def is_string(self) -> bool:
        return self.dtype.lower() in self.STRINGS

    def is_float(self) -> bool:
        return self.dtype.lower() in self.FLOATS

    def is_integer(self) -> bool:
        return self.dtype.lower() in self.INTEGERS

    def is_numeric(self) -> bool:
        return self.dtype.lower() in ("numeric", "decimal")

    def is_number(self) -> bool:
        return self.is_integer() or self.is_numeric() or self.is_float()

    def string_size(self) -> int:
        if not self.is_string():
            raise CompileError(f"string_size() was called on '{self.column}', which is not text.")
        return 256 if self.dtype == "text" or self.char_size is None else int(self.char_size)

    def can_expand_to(self, other_column: "Column") -> bool:
        both = self.is_string() and other_column.is_string()
        return both and other_column.string_size() > self.string_size()

    def literal(self, value: Any) -> str:
        return f"{value}::{self.data_type}"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Column) and self.__dict__ == other.__dict__

    def __hash__(self) -> int:
        return hash(self.column)

    def __repr__(self) -> str:
        return f"<Column {self.name} ({self.data_type})>"
