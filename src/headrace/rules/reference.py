"""Each rule's manual page, from its docstring and its signature."""

import inspect
import re
from collections.abc import Iterable

import msgspec

from headrace.rules.rule import Rule
from headrace.rules.settings import ONLINE

_INTRODUCTION = """\
# Rules

<!-- Made by `headrace check --explain all > docs/rules.md`. Edit the rules' docstrings. -->

[Checking a project](check.md) says how to run, configure and exempt these."""


def _default(rule: Rule) -> str:
    if rule.name == ONLINE:
        return f"{rule.severity}, with `--online`"
    needs = any(option.default is option.empty for option in rule.options.values())
    return rule.severity if rule.by_default and not needs else "off"


def _option(option: inspect.Parameter) -> str:
    kind = (
        inspect.formatannotation(option.annotation)
        if option.annotation is not option.empty
        else "any"
    )
    kind = re.sub(r"Literal\[(.*?)\]", lambda found: found[1].replace("'", ""), kind)
    kind = kind.removesuffix(" | None").replace(" | ", ", ")
    if option.default is option.empty:
        default = "required"
    elif option.default is None:
        default = "none"
    else:
        default = f"`{msgspec.json.encode(option.default, enc_hook=str).decode()}`"
    return f"| `{option.name}` | `{kind}` | {default} |"


def page(rule: Rule) -> str:
    facts = [f"Category: {rule.category}.", f"Default: {_default(rule)}."]
    facts += ["Takes `resource_types`."] * rule.takes_scope
    facts += [f"Defined in `{rule.file}`."] * bool(rule.file)
    if rule.from_evaluator:
        columns = ", ".join(f"`{name}`" for name in rule.columns)
        facts.append(
            f"In dbt_project_evaluator: `fct_{rule.name}`" + f" ({columns})" * bool(columns) + "."
        )
    parts = [f"## {rule.name}", rule.text, " ".join(facts)]
    if rule.options:
        header = f"| {'Option or var' if rule.from_evaluator else 'Option'} | Type | Default |"
        rows = [_option(option) for option in rule.options.values()]
        parts.append("\n".join([header, "| --- | --- | --- |", *rows]))
    return "\n\n".join(parts)


def reference(rules: Iterable[Rule]) -> str:
    every = list(rules)
    categories = list(dict.fromkeys(rule.category for rule in every))
    every.sort(key=lambda rule: categories.index(rule.category))
    index = ["| Rule | Category | Default | Finds |", "| --- | --- | --- | --- |"]
    index += [
        f"| [{rule.name}](#{rule.name}) | {rule.category} | {_default(rule)} | {rule.summary} |"
        for rule in every
    ]
    return "\n\n".join([_INTRODUCTION, "\n".join(index), *map(page, every)])
