"""Unit tests, and their fixture files."""

import csv
import io
from typing import Any

from headrace.core.errors import ProjectError
from headrace.core.nodes import Config
from headrace.core.resources import Fixture, Given, UnitTest
from headrace.parse.entries import COMMON_KEYS, check_keys, choice, entries, mapping, name_of, text
from headrace.parse.reader import Reader
from headrace.parse.scope import YamlScope

_KEYS = COMMON_KEYS | {"model", "given", "expect", "overrides", "versions"}


def csv_rows(content: str) -> list[Config]:
    try:
        rows = list(csv.DictReader(io.StringIO(content.strip(), newline="")))
    except csv.Error as error:
        raise ProjectError(f"Cannot read the fixture's rows: {error}.") from None
    if any(None in row for row in rows):
        raise ProjectError("A row of the fixture has more cells than its header.")
    return [{name.strip(): value or None for name, value in row.items()} for row in rows]


def parse_fixture(reader: Reader) -> None:
    is_csv = reader.file.path.lower().endswith(".csv")
    reader.facts.fixture = csv_rows(reader.text()) if is_csv else reader.text().strip()


def _fixture(entry: Config) -> dict[str, Any]:
    kind, rows, file = entry.get("format", "dict"), entry.get("rows"), entry.get("fixture")
    choice(entry, "format", kind, ("dict", "csv", "sql"))
    if kind == "dict" and rows is not None:
        entries(entry, "rows")
    elif kind != "dict" and not file and not isinstance(rows, str):
        raise ProjectError(f"A {kind} fixture needs `rows` as text, or a `fixture` file.")
    elif kind == "csv" and not file:
        rows = csv_rows(str(rows))
    return {"rows": rows, "format": kind, "fixture": file}


def parse_unit_test(scope: YamlScope, entry: Config) -> None:
    reader = scope.reader
    check_keys(scope, entry, _KEYS)
    name, model = name_of(scope, entry, "unit test"), text(scope, entry, "model")
    given = scope.deep(entries(entry, "given"))
    if not model or "expect" not in entry or not all(each.get("input") for each in given):
        raise ProjectError("A unit test needs `model`, `expect`, and an `input` for each `given`.")
    fqn = reader.fqn(model, name)
    overrides = mapping(scope, entry, "overrides")
    test = UnitTest(
        **reader.identity("unit_test", name, model),
        fqn=fqn,
        config=reader.inputs.configs.resolve("unit_test", fqn, [mapping(scope, entry, "config")])[
            0
        ],
        description=scope.description(entry)[0],
        model=model,
        given=[Given(input=str(each["input"]), **_fixture(each)) for each in given],
        expect=Fixture(**_fixture(mapping(scope, entry, "expect"))),
        overrides={k: overrides.get(k) or {} for k in ("macros", "vars", "env_vars")}
        if overrides
        else None,
        versions=mapping(scope, entry, "versions") or None,
    )
    reader.facts.unit_tests.append(test)
