"""Contracts, constraints and versions."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from headrace.core.nodes import Code, GenericTest, Model, version_order
from headrace.core.values import as_list
from headrace.impact.wording import listed
from headrace.lineage import bare_name
from headrace.parse.references import is_deprecated
from headrace.project.settings import FILE
from headrace.rules.builtin.governance import ENFORCE
from headrace.rules.project import Project, tested_column
from headrace.rules.rule import Finding, name_of, names_of, rule
from headrace.warehouses.types import Types

_TESTS_FOR = {
    "primary_key": ("unique", "not_null"),
    "unique": ("unique",),
    "not_null": ("not_null",),
    "foreign_key": ("relationships",),
}
_COMBINATIONS = ("combination_of_columns", "column_list")


def _contracted(project: Project) -> list[Model]:
    return [model for model in project.models if model.contract.enforced]


def constraints_of(model: Model) -> list[tuple[str, list[str]]]:
    """Each constraint's type and columns, whether it stands under a column or above them."""
    own = [(k.type, [name]) for name, column in model.columns.items() for k in column.constraints]
    return own + [(k.type, k.columns) for k in model.constraints]


@rule("contracts")
def marts_without_contract(project: Project) -> Iterator[Finding]:
    """A marts model has no enforced contract.

    Nothing then stops a column from vanishing or changing type under a dashboard. Ephemeral and
    Python models, which cannot have a contract, pass.
    """
    for model in project.models:
        is_able = model.language == "sql" and not model.is_ephemeral
        if project.layer(model) == "marts" and is_able and not model.contract.enforced:
            message = f"The mart '{name_of(model)}' has no enforced contract."
            yield Finding(model, message, ENFORCE, keys=())


@rule("contracts")
def critical_models_without_contract(project: Project, *, models: list[str]) -> Iterator[Finding]:
    """A model that is listed as critical has no enforced contract, or is gone.

    Switching a contract off is the quickest way past a failing build. `models` holds names or
    globs. One that matches no model is a finding, so that a rename cannot end the protection.
    """
    for pattern in models:
        found = [m for m in project.models if fnmatchcase(m.name, pattern) or name_of(m) == pattern]
        if not found:
            message = f"The critical model '{pattern}' is not in the project, or is disabled."
            hint = "Restore it, or correct the list in headrace.yml."
            near = ("critical_models_without_contract", pattern)
            yield Finding(None, message, hint, parts=[pattern], near=near, file=FILE)
        for model in found:
            if not model.contract.enforced:
                message = f"The critical model '{name_of(model)}' has no enforced contract."
                yield Finding(model, message, ENFORCE, keys=("config", "contract"))


@rule("contracts")
def missing_data_types(project: Project) -> Iterator[Finding]:
    """A contract has a column with no data_type, or has no columns.

    The model fails when it is built.
    """
    for model in _contracted(project):
        if not model.columns:
            message = f"The contract of '{name_of(model)}' declares no columns."
            yield Finding(model, message, "List each column with its data_type.", keys=())
        for name, column in model.columns.items():
            if not column.data_type:
                message = f"The column '{name}' in the contract of '{name_of(model)}' has no type."
                yield Finding(model, message, "Add a `data_type`.", name)


def _sized_types(types: Types) -> set[str]:
    names = {"numeric", "decimal", "dec", "number", "bignumeric"}
    if "varchar" not in types.unsized:
        names |= {"varchar", "nvarchar", "char", "character", "character varying"}
    # Elsewhere these two take no length, or have no limit without one.
    return names | ({"text", "string"} if "varchar" in types.defaults else set())


@rule("contracts")
def bare_types(project: Project, *, types: list[str] | None = None) -> Iterator[Finding]:
    """A contract's type has no precision or length, in a warehouse where it could.

    The warehouse's default applies, and a default scale may round away the cents. `types` replaces
    the warehouse's own list of such types.
    """
    sized = (
        _sized_types(project.runtime.dialect.types) if types is None else set(map(str.lower, types))
    )
    for model in _contracted(project):
        for name, column in model.columns.items():
            if (kind := " ".join((column.data_type or "").lower().split())) in sized:
                is_number = re.search("num|dec", kind)
                lacking, example = ("precision", "18, 2") if is_number else ("length", "255")
                yield Finding(
                    model,
                    f"The column '{name}' of '{name_of(model)}' is {kind}, with no {lacking}.",
                    f"State it, as in {kind}({example}).",
                    name,
                    keys=("columns", name, "data_type"),
                )


@rule("contracts")
def contracts_without_primary_key(project: Project) -> Iterator[Finding]:
    """A contracted table lacks exactly one primary key whose columns are all not null.

    The key states the grain. Many warehouses enforce `not_null` but not `primary_key`, so the key
    needs both. Foreign keys may be null. Views, which hold no constraints, pass.
    """
    for model in _contracted(project):
        if model.materialized in ("view", "ephemeral"):
            continue
        name, constraints = name_of(model), constraints_of(model)
        keys = [columns for kind, columns in constraints if kind == "primary_key"]
        if not keys:
            hint = (
                "Add `primary_key` and `not_null` constraints to the column that identifies a row."
            )
            yield Finding(model, f"The contract of '{name}' has no primary key.", hint, keys=())
        elif len(keys) > 1:
            message = f"The contract of '{name}' has {len(keys)} primary keys."
            hint = "Declare one `primary_key` constraint on the model, with all of its `columns`."
            yield Finding(model, message, hint, parts=["several keys"], keys=())
        required = {bare_name(c) for kind, on in constraints if kind == "not_null" for c in on}
        for column in dict.fromkeys(column for key in keys for column in key):
            if bare_name(column) not in required:
                message = f"The key column '{column}' of '{name}' may be null."
                yield Finding(model, message, "Add a `not_null` constraint.", column)


def _is_tested(tests: list[Code], wanted: str, columns: list[str]) -> bool:
    names = set(map(bare_name, columns))
    for test in tests:
        if not isinstance(test, GenericTest):
            continue
        kind, arguments = test.test_metadata.name, test.test_metadata.kwargs
        column = tested_column(test) or ""
        if wanted == "unique" and "unique" in kind:
            combined = {bare_name(c) for key in _COMBINATIONS for c in as_list(arguments.get(key))}
            # A key of several columns may be tested as one expression over them all.
            in_expression = len(names) > 1 and names <= set(re.findall(r"\w+", column))
            is_plain = kind == "unique" or kind.endswith("_to_be_unique")
            if (combined and combined <= names) or (
                is_plain and (column in names or in_expression)
            ):
                return True
        elif column in names and kind in (wanted, f"{wanted}_where"):
            return True
    return False


@rule("contracts")
def untested_constraints(project: Project) -> Iterator[Finding]:
    """A key or not-null constraint has no data test behind it.

    Most warehouses accept key constraints and never check them, and views check none. A primary
    key needs `unique` and `not_null`, and a foreign key of one column `relationships`. A key of
    several columns may use `unique_combination_of_columns`.
    """
    for model in project.models:
        needed: dict[tuple[str, tuple[str, ...]], str] = {}
        for kind, columns in constraints_of(model):
            for test in _TESTS_FOR.get(kind, ()):
                if test == "not_null":
                    needed |= {(test, (column,)): kind for column in columns}
                elif columns and (test == "unique" or len(columns) == 1):
                    needed[test, tuple(columns)] = kind
        for (test, on), kind in needed.items():
            if not _is_tested(project.tests(model), test, list(on)):
                names = ", ".join(on)
                wanted = test if len(on) == 1 else "dbt_utils.unique_combination_of_columns"
                yield Finding(
                    model,
                    f"The {kind} constraint on '{name_of(model)}' ({names}) has no {test} test.",
                    f"Add a `{wanted}` data test.",
                    names,
                    [test],
                    keys=("columns", names, "constraints") if len(on) == 1 else ("constraints",),
                )


@rule("contracts")
def inconsistent_versions(project: Project) -> Iterator[Finding]:
    """The versions of a model do not fit together.

    Either a version lacks the contract that another has, or an old version has no
    `deprecation_date`, or the latest version is retired before an old one.
    """
    families: dict[tuple[str, str], list[Model]] = {}
    for model in project.models:
        if model.version is not None:
            families.setdefault((model.package_name, model.name), []).append(model)
    for versions in families.values():
        latest = next((model for model in versions if model.is_latest_version), None)
        contracted = [model for model in versions if model.contract.enforced]
        for model in versions:
            name, date = name_of(model), model.deprecation_date
            problems = []
            if contracted and not model.contract.enforced:
                message = f"'{name}' has no contract, though '{name_of(contracted[0])}' has."
                problems.append(("contract", message, ENFORCE))
            if latest and version_order(model.version or 0) < version_order(latest.version or 0):
                if date is None:
                    message = f"'{name}' is an old version with no deprecation_date."
                    problems.append(("date", message, "Set the date by which readers must move."))
                elif latest.deprecation_date and latest.deprecation_date < date:
                    message = f"'{name}' outlives the latest version, '{name_of(latest)}'."
                    problems.append(("order", message, "Correct the dates, or `latest_version`."))
            for part, message, hint in problems:
                yield Finding(model, message, hint, parts=[part], related=versions, keys=())


@rule("contracts", severity="warn")
def passed_deprecation_date(project: Project) -> Iterator[Finding]:
    """A model is still here after its `deprecation_date`.

    The finding names the models and exposures that still read it.
    """
    for model in filter(is_deprecated, project.models):
        readers = project.children(model)
        still = f"It is still read by {listed(names_of(readers), 20)}." if readers else ""
        yield Finding(
            model,
            f"'{name_of(model)}' was to be retired on {str(model.deprecation_date)[:10]}. "
            + (still or "Nothing reads it."),
            "Move its readers, then remove it." if readers else "Remove it.",
            parts=["", *(reader.unique_id for reader in readers)],
            related=readers,
            keys=["deprecation_date"],
        )
