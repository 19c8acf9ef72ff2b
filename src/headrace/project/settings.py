"""headrace.yml: the settings that dbt does not have. Each feature converts its own section."""

import os
import re
from typing import TypeVar

import msgspec

from headrace.core.errors import Diagnostic, ProjectError, suggestion
from headrace.core.invocation import Invocation
from headrace.project.project import read_mapping

FILE = "headrace.yml"
SECTIONS = ("check", "impact")
_UNKNOWN = re.compile(r"unknown field `(.*?)`")
T = TypeVar("T")


def load_section(invocation: Invocation, name: str, kind: type[T]) -> T:
    """One top-level section as `kind`. A missing file or section gives the defaults.

    Give each Struct `forbid_unknown_fields=True`, so that a misspelt key is an error.
    """
    path = os.path.join(invocation.root, FILE)
    warnings: list[Diagnostic] = []
    sections = read_mapping(path, FILE, warnings) if os.path.isfile(path) else {}
    for warning in warnings:
        invocation.warn(warning)
    for key in sections:
        if key not in SECTIONS:
            hint = suggestion(key, SECTIONS) or f"The sections are {', '.join(SECTIONS)}."
            raise ProjectError(f"There is no section '{key}'.", file=FILE, near=[key], hint=hint)
    given = sections.get(name)
    return convert({} if given is None else given, kind, name)


def convert(value: object, kind: type[T], *keys: str) -> T:
    """Convert the value that lies under `keys` in the file, or say where it is wrong."""
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at ")
        inner = re.findall(r"\.([\w-]+)", place)
        near, hint = [*keys, *inner], None
        if unknown := _UNKNOWN.search(cause):
            near.append(unknown[1])
            fields = () if inner else getattr(kind, "__struct_encode_fields__", ())
            cause, hint = f"there is no key '{unknown[1]}'", suggestion(unknown[1], fields)
        raise ProjectError(
            f"Invalid setting {'.'.join([*keys, *inner])}: {cause[0].lower()}{cause[1:]}.",
            file=FILE,
            near=[f"{key}:" for key in near],
            hint=hint,
        ) from None
