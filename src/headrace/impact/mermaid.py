"""A Mermaid flowchart."""

import re
from collections.abc import Collection, Iterable

# Everything else is written as an entity, so that a name can never be read as syntax.
_UNSAFE = re.compile(r"[^\w .,*-]")


def flowchart(
    edges: Iterable[tuple[str, str, str | None]], marked: Collection[str], rounded: Collection[str]
) -> str:
    """Each edge is (from, to, label). `marked` vertices stand out; `rounded` ones are exposures."""
    edges = list(dict.fromkeys(edges))
    names = dict.fromkeys([*marked, *(name for edge in edges for name in edge[:2])])
    ids = {name: f"n{number}" for number, name in enumerate(names)}
    lines = ["flowchart LR"]
    for name, key in ids.items():
        text = '"' + _UNSAFE.sub(lambda found: f"#{ord(found[0])};", name) + '"'
        lines.append(f"  {key}([{text}])" if name in rounded else f"  {key}[{text}]")
    for source, target, label in edges:
        lines.append(f"  {ids[source]} -->{f'|{label}|' if label else ''} {ids[target]}")
    lines += [f"  style {ids[name]} stroke-width:3px" for name in marked]
    return "\n".join(lines)
