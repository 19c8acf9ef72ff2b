"""YAML 1.1, as dbt reads it, within stated limits."""

import re
from collections.abc import Callable
from typing import Any

from headrace.core.errors import Diagnostic, ProjectError
from headrace.core.limits import YAML_DEPTH, YAML_EXPANDED_VALUES
from headrace.core.native_yaml import loads

_QUOTED = re.compile(r"'.{2,}'|'\w'")
_UNQUOTED_TEMPLATE = re.compile(r"(?:^|[:,\[-])\s*\{[{%]")
_ALIAS = re.compile(r"\*(?<![^\s\[,{]\*)[\w-]+[ \t]*(?:[,\]}#\r\n]|$)")
_BRACKET = re.compile(r"[\[\]{}]")
_STACKED = re.compile(r"[-?][ \t]+[-?:][ \t]+[-?:][ \t]")
_KEY_MARKS = (": ", ":\n", ":\r", ":\t")


def load(text: str, file: str, warn: Callable[[Diagnostic], None] | None = None) -> Any:
    """Parse one document. `warn` hears of keys that are given twice."""
    if _may_be_deep(text) or ("&" in text and _ALIAS.search(text)):
        _check_limits(text, file)
    try:
        data = loads(text)
    except (ValueError, TypeError) as error:
        raise _explained(text, file, error) from None
    if warn and _marks(text) > _marks_in(data):
        _report_repeats(text, file, warn)
    return data


def _explained(text: str, file: str, error: Exception) -> ProjectError:
    """Find the cause and its line with PyYAML, whose errors have both."""
    import yaml

    class Loader(yaml.SafeLoader):
        def construct_object(self, node: Any, deep: bool = False) -> Any:
            try:
                return super().construct_object(node, deep)
            except ValueError as invalid:
                raise yaml.MarkedYAMLError(None, None, str(invalid), node.start_mark) from None

    cause, line = str(error).partition("\n")[0], None
    try:
        yaml.load(text, Loader)
    except yaml.MarkedYAMLError as found:
        # An unfinished key or quote is noticed only on a later line.
        is_unfinished = "scanning a" in (found.context or "") and found.context_mark
        mark = found.context_mark if is_unfinished else found.problem_mark
        cause = ", ".join(filter(None, (found.context, found.problem)))
        line = mark.line + 1 if mark else None
    except yaml.reader.ReaderError as found:
        cause, line = "control characters are not allowed", text.count("\n", 0, found.position) + 1
    except RecursionError:
        pass
    source = "".join(text.splitlines()[line - 1 : line]) if line else ""
    hint = None
    if "\t" in source[: len(source) - len(source.lstrip())]:
        hint = "Indent with spaces, not tabs."
    elif _UNQUOTED_TEMPLATE.search(source):
        hint = "Put quotes around a value that starts with {{."
    elif "\xa0" in text:
        hint = "The file has no-break spaces, which YAML does not count as spaces."
    elif "mapping values are not allowed" in cause:
        hint = "Check this line's indentation, and put quotes around text that holds ': '."
    elif "<block end>" in cause:
        hint = "Line this entry up with the others at its level."
    if file.endswith(("profiles.yml", "packages.yml", "dependencies.yml")):
        # A password that starts with * or ! reads as an alias or a tag, which the cause quotes.
        cause = cause if "expected" in cause else _QUOTED.sub("(not shown)", cause)
    return ProjectError(f"Invalid YAML: {cause}.", file=file, line=line, hint=hint)


def _may_be_deep(text: str) -> bool:
    if " " * YAML_DEPTH in text or _STACKED.search(text):
        return True
    depth, openings = 0, text.count("[") + text.count("{")
    # Brackets inside text can hide the depth from the count below, but not their number.
    if openings - 2 * text.count("{{") > 20 * YAML_DEPTH:
        return True
    if openings > YAML_DEPTH:
        for bracket in _BRACKET.findall(text):
            depth = depth + 1 if bracket in "[{" else max(depth - 1, 0)
            if depth > YAML_DEPTH:
                return True
    return False


def _events(text: str) -> Any:
    """Stream parser events up to the first syntax error, which the real load reports."""
    import yaml

    try:
        yield from yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except yaml.YAMLError as error:
        # The scanner reads ahead, and may meet its own limit before it gives any of the brackets.
        if "nesting depth" in str(error):
            opening = yaml.SequenceStartEvent(
                None, None, True, getattr(error, "problem_mark", None)
            )
            yield from [opening] * (YAML_DEPTH + 1)


def _check_limits(text: str, file: str) -> None:
    import yaml

    sizes: dict[str, int] = {}
    open_nodes: list[tuple[str, int]] = []
    total = 0
    for event in _events(text):
        problem = None
        total += 1
        if isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append((event.anchor or "", total))
            if len(open_nodes) > YAML_DEPTH:
                problem = f"YAML is nested more than {YAML_DEPTH} levels deep."
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_nodes.pop()
            sizes[anchor] = total - start
        elif isinstance(event, yaml.AliasEvent):
            total += sizes.get(event.anchor or "", 0)
            if any(anchor == event.anchor for anchor, _ in open_nodes):
                problem = f"The YAML alias *{event.anchor} is inside its own anchor."
            elif total > YAML_EXPANDED_VALUES:
                problem = f"YAML aliases expand to more than {YAML_EXPANDED_VALUES:,} values."
        if problem:
            raise ProjectError(problem, file=file, line=event.start_mark.line + 1)


def _marks(text: str) -> int:
    """Count what could end a key. Aliases repeat data, so they make the count unusable."""
    if "&" in text and _ALIAS.search(text):
        return 1 << 60
    return sum(map(text.count, _KEY_MARKS))


def _marks_in(data: Any) -> int:
    """Count the key marks that the loaded data accounts for."""
    count, pending, texts = 0, [data], []
    for value in pending:
        if type(value) is str:
            texts.append(value)
        elif type(value) is dict:
            count += len(value)
            pending.extend(value.values())
        elif type(value) is list:
            pending.extend(value)
    joined = "\0".join(texts)
    return count + joined.count(": ") + joined.count(":\n")


def _report_repeats(text: str, file: str, warn: Callable[[Diagnostic], None]) -> None:
    import yaml

    # For each open collection: the keys seen (None in a list) and how many entries have begun.
    keys: list[set[str] | None] = [None]
    entries = [0]
    for event in _events(text):
        if isinstance(event, yaml.CollectionEndEvent):
            keys.pop()
            entries.pop()
        elif isinstance(event, yaml.NodeEvent):
            seen = keys[-1]
            if seen is not None and entries[-1] % 2 == 0 and isinstance(event, yaml.ScalarEvent):
                if event.value in seen and event.value != "<<":
                    message = f"The key '{event.value}' is given twice; only the last one counts."
                    line = event.start_mark.line + 1 if event.start_mark else None
                    warn(Diagnostic(message, "DuplicateYAMLKeysDeprecation", file, line))
                seen.add(event.value)
            entries[-1] += 1
            if isinstance(event, yaml.CollectionStartEvent):
                keys.append(set() if isinstance(event, yaml.MappingStartEvent) else None)
                entries.append(0)
