"""Checksums that dbt-core compares when it takes our manifest as state.

dbt hashes the Python repr of its own objects, so the same text is spelt out here.
"""

from hashlib import sha256
from typing import Any

from msgspec.structs import asdict

from headrace.core.nodes import Constraint, Model
from headrace.core.resources import Fixture, Given, UnitTest


def _object(name: str, fields: dict[str, Any], **literal: str) -> str:
    return f"{name}({', '.join(f'{k}={literal.get(k) or repr(v)}' for k, v in fields.items())})"


def _constraints(name: str, constraints: list[Any]) -> str:
    def one(constraint: Constraint) -> str:
        kind = f"<ConstraintType.{constraint.type}: '{constraint.type}'>"
        return _object(name, asdict(constraint), type=kind)

    return f"[{', '.join(map(one, constraints))}]"


def contract_checksum(model: Model) -> str:
    text = "".join(
        f"|{name}{column.data_type}{_constraints('ColumnLevelConstraint', column.constraints)}"
        for name, column in sorted(model.columns.items())
    )
    if model.materialized in ("table", "incremental"):
        text += model.materialized + _constraints("ModelLevelConstraint", model.constraints)
    return sha256(text.encode()).hexdigest()


def _rows(fixture: Fixture) -> Any:
    """dbt swaps the first row that has no NULL to the front."""
    if not isinstance(fixture.rows, list):
        return fixture.rows
    rows = list(fixture.rows)
    if full := next((n for n, row in enumerate(rows) if None not in row.values()), 0):
        rows[0], rows[full] = rows[full], rows[0]
    return rows


def _fixture(fixture: Fixture) -> str:
    label = "Dict" if fixture.format == "dict" else fixture.format.upper()
    is_input = isinstance(fixture, Given)
    fields = ({"input": ""} if is_input else {}) | asdict(fixture) | {"rows": _rows(fixture)}
    name = "UnitTestInputFixture" if is_input else "UnitTestOutputFixture"
    return _object(name, fields, format=f"<UnitTestFormat.{label}: '{fixture.format}'>")


def unit_test_checksum(test: UnitTest) -> str:
    versions = test.versions and {key: test.versions.get(key) for key in ("include", "exclude")}
    parts = [
        test.model,
        _object("UnitTestNodeVersions", versions) if versions else "None",
        f"[{', '.join(map(_fixture, test.given))}]",
        _fixture(test.expect),
        _object("UnitTestOverrides", test.overrides) if test.overrides else "None",
        *(str(_rows(given)) for given in test.given if given.fixture),
    ]
    return sha256("-".join(parts).encode()).hexdigest()
