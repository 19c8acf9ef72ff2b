"""What a rule is, and what it yields."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, overload

from msgspec import Struct

from headrace.core.nodes import Resource

Severity = Literal["error", "warn", "info", "off"]
Check = Callable[..., Iterable["Finding"]]


class Finding(Struct):
    """One fault. `subject` is the resource to change, or None for the project as a whole."""

    subject: Resource | None
    message: str
    hint: str | None = None
    column: str | None = None
    # The edges, keys or names that are at fault. A baseline accepts each one separately.
    parts: Sequence[str] = ()
    # Other resources whose change can bring this finding about.
    related: Sequence[Resource] = ()
    # The place: keys to follow from the subject's YAML entry, or words to find in its code.
    # With neither, it is the column's entry if there is a column, and else the subject's file.
    keys: Sequence[str] | None = None
    near: Sequence[str] = ()
    # A line of the subject's code, counted from 1.
    line: int | None = None
    # Values for the rule's `columns`, in order.
    row: Sequence[Any] = ()
    # The file that `keys`, `near` and `line` are in, when it is not the subject's.
    file: str | None = None

    @property
    def identities(self) -> list[str]:
        """What tells this finding from the subject's others. No line or wording is in it."""
        lead = f"{self.column}:" if self.column else ""
        return [lead + part for part in self.parts] or [self.column or ""]


class Rule(Struct):
    name: str
    check: Check
    text: str
    category: str = "custom"
    severity: Severity = "error"
    by_default: bool = True
    # dbt_project_evaluator's output columns for the rule, by name, with their SQL types.
    columns: dict[str, str] = {}
    # Whether the package has this rule, so that its vars and its population apply.
    from_evaluator: bool = False
    # For a rule of the project's own: where it is written.
    file: str | None = None

    @property
    def summary(self) -> str:
        return " ".join(self.text.partition("\n\n")[0].split())

    @property
    def severity_if_on(self) -> Severity:
        return "error" if self.severity == "off" else self.severity

    @property
    def options(self) -> dict[str, inspect.Parameter]:
        parameters = inspect.signature(self.check, eval_str=True).parameters
        return {name: p for name, p in parameters.items() if p.kind is p.KEYWORD_ONLY}

    @property
    def takes_scope(self) -> bool:
        return "scope" in inspect.signature(self.check).parameters

    def details(self, finding: Finding) -> dict[str, Any]:
        """A finding's values by the names of dbt_project_evaluator's columns."""
        return dict(zip(self.columns, finding.row, strict=False))


@overload
def rule(category: Check) -> Rule: ...
@overload
def rule(
    category: str = ...,
    *,
    severity: Severity = ...,
    by_default: bool = ...,
    evaluator: str | None = ...,
) -> Callable[[Check], Rule]: ...
def rule(
    category: str | Check = "custom",
    *,
    severity: Severity = "error",
    by_default: bool = True,
    evaluator: str | None = None,
) -> Rule | Callable[[Check], Rule]:
    """Make a rule of a generator function. Its name is the rule's, its docstring the rule's page.

    The function takes the `Project`, then `scope` if it wants the resources that the settings
    select, then its options as keyword-only parameters. `evaluator` lists the columns that
    dbt_project_evaluator gives the rule, each as `name` or `name:type`.
    """
    if callable(category):
        return rule()(category)

    def make(check: Check) -> Rule:
        typed = (column.partition(":") for column in (evaluator or "").split())
        columns = {name: kind or "text" for name, _, kind in typed}
        text = inspect.getdoc(check) or check.__name__.replace("_", " ").capitalize() + "."
        is_known = evaluator is not None
        return Rule(check.__name__, check, text, category, severity, by_default, columns, is_known)

    return make


def name_of(resource: Resource) -> str:
    """`source.table` for a source, `name.v2` for a versioned model, and else the name."""
    return getattr(resource, "label_in_logs", resource.name)


def names_of(resources: Iterable[Resource]) -> list[str]:
    return sorted(map(name_of, resources))


def edge(child: Resource, parent: Resource, message: str, hint: str, *row: Any) -> Finding:
    """A finding about one dependency, placed where the child names the parent."""
    in_yaml = child.resource_type == "exposure"
    return Finding(
        child,
        message,
        hint,
        parts=[parent.unique_id],
        related=[parent],
        keys=("depends_on", parent.name) if in_yaml else None,
        near=mention(parent),
        row=row,
    )


def mention(parent: Resource) -> tuple[str, str]:
    return f"'{parent.name}'", f'"{parent.name}"'
