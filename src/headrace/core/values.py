"""Coercions for values that come from YAML or Jinja."""

from typing import Any


def as_list(value: Any) -> list[Any]:
    """dbt accepts one value wherever it accepts a list."""
    if value is None:
        return []
    return list(value) if isinstance(value, (list, tuple)) else [value]


def is_undefined(value: Any) -> bool:
    """Whether this is Jinja's Undefined, asked without importing Jinja."""
    return hasattr(type(value), "_fail_with_undefined_error")


def plain(value: Any) -> Any:
    """The stored form of a Jinja value that JSON has no form for."""
    return None if is_undefined(value) else str(value)


def plural(count: int, noun: str) -> str:
    if count == 1:
        return f"1 {noun}"
    irregular = {"analysis": "analyses", "saved query": "saved queries", "batch": "batches"}
    return f"{count} {irregular.get(noun, noun + 's')}"
