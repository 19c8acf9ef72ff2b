"""General rules about properties. A project shapes each one, and may give it several times."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from headrace.core.nodes import ColumnInfo, GenericTest, Model, Resource
from headrace.core.resources import Macro
from headrace.core.values import as_list, plural
from headrace.impact.wording import listed
from headrace.lineage import bare_name
from headrace.rules.builtin.contracts import constraints_of
from headrace.rules.builtin.governance import ENFORCE
from headrace.rules.conventions import directory, file_name, properties_path
from headrace.rules.project import Project, tested_column
from headrace.rules.rule import Finding, name_of, rule

Scope = list[Resource]
general = rule("general", by_default=False)


def columns_of(resource: Resource) -> Mapping[str, ColumnInfo]:
    return getattr(resource, "columns", {})


def _holders(scope: Scope, columns: str | None) -> Iterator[tuple[Resource, Any, str | None, str]]:
    """The resources or, given a pattern, their matching columns: with the name for a message."""
    for resource in scope:
        if columns is None:
            yield resource, resource, None, f"'{name_of(resource)}'"
        for name, column in columns_of(resource).items():
            if columns is not None and re.search(columns, name):
                yield resource, column, name, f"The column '{name}' of '{name_of(resource)}'"


def _entry(column: str | None, *keys: str) -> tuple[str, ...]:
    return ("columns", column, *keys) if column else keys


def _value(holder: Any, path: str) -> Any:
    """Follow a dotted path from the config or, where that has no such key, from the resource."""
    config = getattr(holder, "config", {})
    found = config if config.get(path.partition(".")[0]) is not None else holder
    for key in path.split("."):
        found = found.get(key) if isinstance(found, dict) else getattr(found, key, None)
    return found


def _is_blank(value: Any) -> bool:
    return value in (None, "", [], {})


def code_of(resource: Resource) -> str:
    return resource.macro_sql if isinstance(resource, Macro) else getattr(resource, "raw_code", "")


@general
def required_meta(
    project: Project,
    scope: Scope,
    *,
    keys: list[str],
    within: str = "meta",
    columns: str | None = None,
) -> Iterator[Finding]:
    """A resource lacks a key in its `meta`.

    A key may be a dotted path. `within` names another mapping in the config, such as `labels`.
    With `columns`, a regular expression, the matching columns are judged instead.
    """
    for resource, holder, column, who in _holders(scope, columns):
        for key in keys:
            if _is_blank(_value(holder, f"{within}.{key}")):
                message, hint = f"{who} has no '{key}' in its {within}.", f"Set `{within}.{key}`."
                yield Finding(
                    resource, message, hint, column, [f"{within}.{key}"], keys=_entry(column)
                )


@general
def required_tags(
    project: Project,
    scope: Scope,
    *,
    all_of: list[str] = [],
    any_of: list[str] = [],
    only: list[str] | None = None,
    columns: str | None = None,
) -> Iterator[Finding]:
    """A resource lacks a tag, or has one that is not on the list.

    With no option, any one tag will do. With `columns`, a regular expression, the matching columns
    are judged instead.
    """
    for resource, holder, column, who in _holders(scope, columns):
        tags = list(getattr(holder, "tags", ()))
        faults = [(tag, f"lacks the tag '{tag}'", "Add it.") for tag in all_of if tag not in tags]
        if any_of and set(any_of).isdisjoint(tags):
            faults.append(("|".join(any_of), f"has none of the tags {listed(any_of)}", "Add one."))
        if only is not None:
            hint = f"Use only {listed(only, 20)}."
            faults += [
                (tag, f"has the unknown tag '{tag}'", hint) for tag in tags if tag not in only
            ]
        elif not (tags or all_of or any_of):
            faults.append(("", "has no tag", "Add one."))
        for part, fault, hint in faults:
            yield Finding(resource, f"{who} {fault}.", hint, column, [part], keys=_entry(column))


@general
def required_description(
    project: Project,
    scope: Scope,
    *,
    pattern: str | None = None,
    least_length: int = 1,
    columns: str | None = None,
    consistent: bool = False,
) -> Iterator[Finding]:
    """A description is missing, too short, or does not match a pattern.

    A macro's declared arguments need one too. With `columns`, a regular expression, the matching
    columns are judged instead; `consistent` then asks that columns of one name share a description.
    """
    first: dict[str, tuple[str, Resource]] = {}
    for resource, holder, column, who in _holders(scope, columns):
        text = (getattr(holder, "description", "") or "").strip()
        fault, hint = None, "Rewrite the `description`."
        if len(text) < least_length:
            fault = f"has a description under {least_length} characters long"
            fault, hint = (fault, hint) if text else ("has no description", "Add a `description`.")
        elif pattern and not re.search(pattern, text):
            fault = f"has a description that does not match {pattern}"
        elif consistent and column and text:
            usual, other = first.setdefault(column.lower(), (text, resource))
            if usual != text:
                fault = f"is described differently in '{name_of(other)}'"
                hint = "Put the text in a docs block, and use doc() in both."
        if fault:
            yield Finding(
                resource, f"{who} {fault}.", hint, column, keys=_entry(column, "description")
            )
        for argument in holder.arguments if isinstance(holder, Macro) else ():
            if not argument["description"]:
                name = argument["name"]
                message = f"The argument '{name}' of {who} has no description."
                yield Finding(resource, message, "Add one.", parts=[name], keys=("arguments", name))


@general
def name_pattern(
    project: Project,
    scope: Scope,
    *,
    pattern: str,
    of: Literal[
        "name", "alias", "schema", "database", "path", "properties_path", "column", "package_name"
    ] = "name",
) -> Iterator[Finding]:
    """A name or a path does not match a regular expression.

    The whole value must match. In the pattern, `<name>` stands for the resource's name,
    `<directory>` for the folder of its file, and `<folder>` for that folder's own name.
    `properties_path` is the YAML file that describes the resource; having none is a finding.
    """
    for resource in scope:
        folder = directory(resource).rstrip("/")
        fills = {"name": resource.name, "directory": folder, "folder": folder.rpartition("/")[2]}
        wanted = pattern
        for key, fill in fills.items():
            wanted = re.sub(rf"(?<!\?P)<{key}>", re.escape(fill).replace("\\", "\\\\"), wanted)
        values = {
            "path": resource.original_file_path,
            "properties_path": properties_path(resource)
            or (resource.original_file_path if file_name(resource).endswith("ml") else ""),
        }
        found = (
            columns_of(resource) if of == "column" else [values.get(of, getattr(resource, of, ""))]
        )
        for value in found:
            if not re.fullmatch(wanted, value or ""):
                what, name = of.replace("_", " "), name_of(resource)
                message = f"The {what} '{value}' of '{name}' does not match {wanted}."
                yield Finding(
                    resource,
                    message if value else f"'{name}' has no {what}.",
                    "Rename it." if value else f"Give it one that matches {wanted}.",
                    value if of == "column" else None,
                    [of],
                )


@general
def required_columns(
    project: Project,
    scope: Scope,
    *,
    names: list[str] = [],
    types: dict[str, str] = {},
    typed: bool = False,
) -> Iterator[Finding]:
    """A declared column is missing, has no type, or has a type that its name does not allow.

    `names` must all be declared. `types` maps a regular expression for column names to one that the
    whole `data_type` must match, in any letter case. `typed` asks every column for a `data_type`.
    """
    for resource in scope:
        who, declared = name_of(resource), set(map(bare_name, columns_of(resource)))
        for name in names:
            if bare_name(name) not in declared:
                message = f"'{who}' does not declare the column '{name}'."
                yield Finding(resource, message, "Add it to the SQL and the YAML.", name)
        for name, column in columns_of(resource).items():
            lead, kind = f"The column '{name}' of '{who}'", column.data_type
            wanted = [allowed for pattern, allowed in types.items() if re.search(pattern, name)]
            if not kind and (typed or wanted):
                yield Finding(resource, f"{lead} has no data_type.", "Add one.", name)
            elif wrong := [each for each in wanted if not re.fullmatch(each, str(kind), re.I)]:
                hint = f"Make its type match {wrong[0]}, or rename it."
                yield Finding(resource, f"{lead} is {kind}, which its name rules out.", hint, name)


@general
def required_tests(
    project: Project,
    scope: Scope,
    *,
    at_least: int = 1,
    names: list[str] = [],
    kind: Literal["data", "generic", "singular", "unit"] = "data",
    columns: str | None = None,
) -> Iterator[Finding]:
    """A resource has too few tests.

    With `names`, only generic tests of those names count. With `columns`, a regular expression,
    each matching column needs that many tests of its own.
    """
    noun = f"{' or '.join(names) or kind} test"
    for resource, _, column, who in _holders(scope, columns):
        tests = [
            test
            for test in project.tests(resource)
            if (kind == "data" or (kind == "generic") == isinstance(test, GenericTest))
            and (not names or (isinstance(test, GenericTest) and _is_named(test, names)))
            and (column is None or tested_column(test) == bare_name(column))
        ]
        count = len(project.unit_tests(resource) if kind == "unit" else tests)
        if count < at_least:
            message = f"{who} has {plural(count, noun)}, and needs {at_least}."
            hint = f"Add {plural(at_least - count, noun)}."
            yield Finding(resource, message, hint, column, [noun], keys=_entry(column))


def _is_named(test: GenericTest, names: list[str]) -> bool:
    about = test.test_metadata
    return about.name in names or f"{about.namespace}.{about.name}" in names


@general
def required_contract(
    project: Project,
    scope: Scope,
    *,
    constraints: list[
        Literal["primary_key", "foreign_key", "unique", "not_null", "check", "custom"]
    ] = [],
) -> Iterator[Finding]:
    """A model lacks an enforced contract, or a constraint of a listed type."""
    for model in scope:
        if not isinstance(model, Model):
            continue
        if not model.contract.enforced:
            yield Finding(model, f"'{name_of(model)}' has no enforced contract.", ENFORCE, keys=())
        declared = {kind for kind, _ in constraints_of(model)}
        for kind in constraints:
            if kind not in declared:
                message = f"'{name_of(model)}' has no {kind} constraint."
                yield Finding(model, message, "Add it under `constraints`.", parts=[kind], keys=())


@general
def allowed_config(
    project: Project,
    scope: Scope,
    *,
    key: str,
    values: list[str | bool | int | float] | None = None,
    pattern: str | None = None,
    required: bool = True,
) -> Iterator[Finding]:
    """A config or property is not set, or has a value that is not allowed.

    `key` is a dotted path into the config or, failing that, the resource: `materialized`, `access`,
    `grants.select`, `unique_key`, `strategy`, `where`, `latest_version`, `loader`, `expect.format`.
    Each item of a list must be among `values`, and match all of `pattern`.
    """
    allowed = None if values is None else [str(value).lower() for value in values]
    for resource in scope:
        found, name = _value(resource, key), name_of(resource)
        first = key.partition(".")[0]
        # The value may be set in the code or in the YAML.
        keys = None if first in code_of(resource) else ("config", *key.split("."))
        if _is_blank(found) and required:
            yield Finding(resource, f"'{name}' does not set {key}.", f"Set `{key}`.", parts=[key])
        for item in map(str, () if _is_blank(found) else as_list(found)):
            if allowed is not None and item.lower() not in allowed:
                hint = f"Use one of {listed(allowed, 20)}." if allowed else "Remove it."
            elif pattern is not None and not re.fullmatch(pattern, item):
                hint = f"Use a value that matches {pattern}."
            else:
                continue
            message = f"'{name}' has {key} {item}, which is not allowed."
            yield Finding(resource, message, hint, parts=[f"{key}={item}"], keys=keys, near=[first])
