"""Selection syntax, from the command line and from selectors.yml."""

import re
from typing import Any, Literal

from msgspec import Struct

from headrace.core.errors import ProjectError, UsageError, suggestion
from headrace.core.values import as_list

INDIRECT_MODES = ("eager", "cautious", "buildable", "empty")
_CRITERION = re.compile(r"(@)?(?:(\d*)(\+))?(?:([\w.]+):)?(.*?)(?:(\+)(\d*))?\Z", re.S)
# No limit on depth.
ALL = -1


class Criterion(Struct):
    raw: str
    method: str
    value: Any
    indirect: str
    parents: int = 0
    children: int = 0
    childrens_parents: bool = False


class Combination(Struct):
    operator: Literal["union", "intersection", "difference"]
    parts: list["Spec"]
    indirect: str = "eager"
    # The text to warn about if nothing matches.
    expected: str | None = None


Spec = Criterion | Combination


def criterion(text: str, indirect: str) -> Criterion:
    match = _CRITERION.match(text)
    assert match is not None
    at, above, parents, method, value, children, below = match.groups()
    if at and children:
        raise UsageError(f"'{text}' cannot have both '@' and a trailing '+'.")
    if method is None:
        is_file = value.lower().endswith((".sql", ".py", ".csv"))
        method = "path" if "/" in value or "\\" in value else "file" if is_file else "fqn"
    up, down = (int(n or ALL) if on else 0 for on, n in ((parents, above), (children, below)))
    return Criterion(text, method, value, indirect, up, down, bool(at))


def from_words(arguments: list[str], indirect: str, expected: bool = True) -> Combination:
    parts: list[Spec] = [
        Combination(
            "intersection",
            [criterion(part, indirect) for part in word.split(",")],
            indirect,
            word if expected else None,
        )
        for argument in arguments
        for word in argument.split()
    ]
    return Combination("union", parts, indirect)


def named(
    name: str, selectors: dict[str, Any], indirect: str, within: tuple[str, ...] = ()
) -> Spec:
    if name not in selectors:
        hint = (
            suggestion(name, selectors) or f"selectors.yml has: {', '.join(selectors) or 'none'}."
        )
        raise UsageError(f"There is no selector named '{name}'.", hint=hint)
    if name in within:
        raise ProjectError(f"The selector '{name}' uses itself.", file="selectors.yml", near=[name])

    def parse(definition: Any) -> Spec:
        if isinstance(definition, str):
            return from_words([definition], indirect, expected=False)
        if not isinstance(definition, dict) or not definition:
            raise ProjectError(f"A selector cannot be defined as '{definition}'.")
        for operator in ("union", "intersection"):
            if operator in definition:
                parts = as_list(definition[operator])
                removed = [p for p in parts if isinstance(p, dict) and "exclude" in p]
                kept = [parse(part) for part in parts if part not in removed]
                # dbt reads any entry that has `exclude` as the exclusion alone.
                kept += [parse(_without(part)) for part in removed if len(part) > 1]
                return less(Combination(operator, kept), [*removed, definition])
        return less(single(_without(definition)), [definition])

    def less(base: Spec, holders: list[dict[str, Any]]) -> Spec:
        removed = [parse(each) for holder in holders for each in as_list(holder.get("exclude"))]
        return Combination("difference", [base, Combination("union", removed)]) if removed else base

    def single(fields: dict[str, Any]) -> Spec:
        if len(fields) == 1:
            ((method, value),) = fields.items()
        elif "method" in fields and "value" in fields:
            method, value = fields["method"], fields["value"]
        else:
            raise ProjectError(f"A selector needs `method` and `value`, but has {list(fields)}.")
        if method == "selector" and not fields.keys() & {"parents", "children"}:
            return named(str(value), selectors, indirect, (*within, name))
        mode = fields.get("indirect_selection") or indirect
        if mode not in INDIRECT_MODES:
            raise ProjectError(f"indirect_selection cannot be '{mode}'.", near=[mode])
        up, down = (
            int(fields.get(f"{side}_depth", ALL)) if fields.get(side) else 0
            for side in ("parents", "children")
        )
        raw = f"{method}:{value}"
        return Criterion(
            raw, str(method), value, mode, up, down, bool(fields.get("childrens_parents"))
        )

    try:
        return parse(selectors[name].get("definition"))
    except ProjectError as error:
        raise error.at("selectors.yml", name) from None


def _without(definition: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in definition.items() if key != "exclude"}
