"""Options that the Python API is given as keyword arguments."""

import os
from collections.abc import Mapping
from typing import Any

import msgspec

from headrace.cli.options import GLOBAL, Command, Option
from headrace.core.errors import UsageError, suggestion

_TYPES: dict[str, Any] = {
    "switch": bool,
    "text": str,
    "number": int,
    "words": list[str],
    "yaml": dict[str, Any] | str,
}


def as_options(name: str, command: Command, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """dbt ignores a keyword that it does not know, so a mistyped `select` builds everything."""
    options = [*command.options, *GLOBAL]
    if command.argument:
        options.append(Option(f"--{command.argument[0]}", "text"))
    known = {
        word[2:].replace("-", "_"): option
        for option in options
        for word in (*option.spellings.split(), f"--{option.name}")
        if word.startswith("--")
    }
    values = {}
    for keyword, value in keywords.items():
        if (option := known.get(keyword)) is None:
            message = f"{name} does not take the keyword '{keyword}'."
            raise UsageError(message, hint=suggestion(keyword, known))
        if value is not None and option.kind in _TYPES:
            values[option.name] = _checked(keyword, option, value)
    return values


def _checked(keyword: str, option: Option, value: Any) -> Any:
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if option.kind == "words" and isinstance(value, str):
        value = [value]
    try:
        value = msgspec.convert(value, _TYPES[option.kind])
    except msgspec.ValidationError as error:
        raise UsageError(f"The keyword '{keyword}' has the wrong type: {error}.") from None
    if option.choices and (value := value.lower()) not in option.choices:
        raise UsageError(f"The keyword '{keyword}' must be one of {', '.join(option.choices)}.")
    return value
