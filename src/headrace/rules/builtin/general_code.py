"""General rules about code, dependencies and size."""

import csv
import os
import re
from collections.abc import Iterator
from typing import Literal

from headrace.artifacts.saved import Saved
from headrace.core.errors import ProjectError
from headrace.core.nodes import Code, Member, Resource, Seed
from headrace.core.resources import Exposure, Macro
from headrace.rules.builtin.general import Scope, code_of, columns_of, general
from headrace.rules.project import Project
from headrace.rules.rule import Finding, edge, name_of

Measure = Literal["lines", "columns", "parents", "children", "arguments", "rows", "bytes"]
RunMeasure = Literal["seconds", "gigabytes_billed"]


@general
def allowed_parents(
    project: Project,
    scope: Scope,
    *,
    only: list[str] | None = None,
    never: list[str] = [],
    pinned: bool = False,
) -> Iterator[Finding]:
    """A resource reads a parent that its layer may not read.

    `only` and `never` are selectors. With `pinned`, a ref() to a versioned model must name
    the version.
    """
    allowed = None if only is None else project.select(*only)
    banned = project.select(*never)
    for child in scope:
        if not isinstance(child, (Code, Exposure)):
            continue
        floating = {ref.name for ref in child.refs if ref.version is None}
        for key in child.parents:
            parent = project.manifest.members[key]
            lead = f"'{name_of(child)}' reads '{name_of(parent)}'"
            if key in banned:
                hint = f"Read nothing from {' '.join(never)}."
                yield edge(child, parent, f"{lead}, which is not allowed.", hint)
            elif allowed is not None and key not in allowed:
                hint = f"Read only from {' '.join(only or ['nothing'])}."
                yield edge(child, parent, f"{lead}, which is not allowed.", hint)
            elif pinned and getattr(parent, "is_latest_version", False) and parent.name in floating:
                hint = "Give the ref() a `version`."
                yield edge(child, parent, f"{lead} without naming the version.", hint)


@general
def banned_code(
    project: Project, scope: Scope, *, patterns: list[str] = [], required: list[str] = []
) -> Iterator[Finding]:
    """Code matches a banned regular expression, or lacks a required one.

    Letter case and comments are ignored. For example, ban `select\\s+\\*`, `cross\\s+join` or
    `;\\s*\\Z`, or require `is_incremental\\(`.
    """
    if not patterns and not required:
        raise ProjectError("The rule 'banned_code' needs `patterns` or `required`.")
    comment = re.compile(r"('[^'\n]*')|--[^\n]*|/\*.*?(?:\*/|\Z)|\{#.*?(?:#\}|\Z)", re.S)
    for resource in scope:
        code = comment.sub(lambda found: found[1] or "\n" * found[0].count("\n"), code_of(resource))
        name = name_of(resource)
        for pattern in patterns:
            if found := re.search(pattern, code, re.I):
                message = f"'{name}' contains `{' '.join(found[0].split())[:80]}`, which is banned."
                line = code.count("\n", 0, found.start()) + 1
                hint = f"Rewrite it so that nothing matches {pattern}."
                yield Finding(resource, message, hint, parts=[pattern], line=line)
        for pattern in required:
            if not re.search(pattern, code, re.I):
                message = f"Nothing in '{name}' matches {pattern}."
                yield Finding(resource, message, "Add the required code.", parts=[pattern])


@general
def size_limit(
    project: Project,
    scope: Scope,
    *,
    of: Literal[Measure, RunMeasure] = "lines",
    at_most: float | None = None,
    at_least: float | None = None,
) -> Iterator[Finding]:
    """Something about a resource is above or below a limit.

    `children` leaves out tests, so `at_least: 1` finds what nothing reads. `arguments` is for
    macros and `rows` for seeds. `seconds` and `gigabytes_billed` come from the last run's
    run_results.json.
    """
    if at_most is None and at_least is None:
        raise ProjectError("The rule 'size_limit' needs `at_most` or `at_least`.")
    spent = _last_run(project, of) if of in ("seconds", "gigabytes_billed") else None
    for resource in scope:
        size = _size(project, resource, of) if spent is None else spent.get(resource.unique_id)
        lead = f"'{name_of(resource)}' has {size or 0:g} {of.replace('_', ' ')}"
        if size is not None and at_most is not None and size > at_most:
            message = f"{lead}; the most allowed is {at_most:g}."
            yield Finding(resource, message, "Split it, or make it smaller.", parts=[f"most {of}"])
        elif size is not None and at_least is not None and size < at_least:
            message = f"{lead}; the least allowed is {at_least:g}."
            yield Finding(resource, message, "Add to it, or remove it.", parts=[f"least {of}"])


def _size(project: Project, resource: Resource, measure: str) -> int | None:
    shown = project.manifest.file_of(resource)
    path = os.path.join(project.root, shown)
    match measure, resource:
        case "lines", _:
            return len(code_of(resource).splitlines())
        case "columns", _:
            return len(columns_of(resource))
        case "bytes", _:
            return os.path.getsize(path)
        case "parents", Member():
            return len(resource.parents)
        case "children", Member():
            return len(project.children(resource))
        case "arguments", Macro(macro_sql=sql):
            from jinja2 import Environment, nodes

            signature = re.search(r"\(.*?\)(?=\s*[-+]?%\})", sql, re.S)
            header = f"{{% macro m{signature[0] if signature else '()'} %}}{{% endmacro %}}"
            return len(next(Environment().parse(header).find_all(nodes.Macro)).args)
        case "rows", Seed():
            return _rows(path, shown, resource.config["delimiter"])
    return None


def _rows(path: str, shown: str, delimiter: str) -> int:
    with open(path, newline="", encoding="utf-8", errors="replace") as file:
        rows = csv.reader(file, delimiter=delimiter)
        try:
            return max(sum(map(bool, rows)) - 1, 0)
        except csv.Error as error:
            message = f"The rows cannot be counted: {error}."
            hint = "Leave the seed out of `size_limit` with `exclude`."
            raise ProjectError(message, file=shown, line=rows.line_num, hint=hint) from None


def _last_run(project: Project, measure: str) -> dict[str, float]:
    results = Saved(project.runtime.workspace.target_folder).run_results.results
    if measure == "seconds":
        return {result.unique_id: result.execution_time for result in results}
    return {r.unique_id: (r.adapter_response.get("bytes_billed") or 0) / 1e9 for r in results}
