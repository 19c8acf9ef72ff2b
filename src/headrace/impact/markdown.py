"""A report as a pull-request comment, in which a project's own words stay text."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from urllib.parse import quote

from headrace.impact.affected import Affected, Reached, ReachedExposure
from headrace.impact.mermaid import flowchart
from headrace.impact.report import (
    Readers,
    Verdicts,
    by_kind,
    counted,
    exposures_of,
    extent,
    path_text,
    shortened,
)
from headrace.impact.wording import CELL_LETTERS, code, prose

# By which a workflow finds its earlier comment.
MARKER = "<!-- headrace-impact -->"
# GitHub refuses a comment of more than 65,536 characters, and one has at most five tables.
_TABLE_LETTERS = 11_000
_GRAPH_VERTICES = 15


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    lines = ["| " + " | ".join(row) + " |" for row in (header, ["---"] * len(header), *rows)]
    size = 0
    for count, line in enumerate(lines):
        if (size := size + len(line)) > _TABLE_LETTERS:
            return [*lines[:count], "", f"And {len(lines) - count} more: see `--format json`.", ""]
    return [*lines, ""] if len(lines) > 2 else []


def _exposure_row(exposure: ReachedExposure) -> list[str]:
    name = code(exposure.name)
    if exposure.url and exposure.url.lower().startswith(("https://", "http://")):
        name = f"[{name}]({quote(exposure.url, safe=':/?#@!$&*+,;=%')})"
    meta = [code(f"{key}: {value}") for key, value in exposure.meta.items()]
    owner = "<br>".join([code(exposure.owner), *meta])
    return [name, exposure.maturity or "", owner, code(path_text(exposure.path))]


def _exposures(exposures: list[ReachedExposure]) -> list[str]:
    return _table(("Exposure", "Maturity", "Owner", "Path"), map(_exposure_row, exposures))


def _graph(affected: list[Affected], exposures: list[ReachedExposure]) -> list[str]:
    """The paths to the exposures, then to models, for as long as the picture stays small."""
    ends: list[Reached] = [*exposures, *(model for each in affected for model in each.models)]
    edges: list[tuple[str, str, str | None]] = []
    starts: dict[str, None] = {}
    seen: set[str] = set()
    for end in ends:
        hops = [(hop.label[:CELL_LETTERS], hop.how) for hop in end.path]
        if len(hops) > 6:
            hops[3:-2] = [(f"{len(hops) - 5} more steps from {hops[2][0]}", None)]
        if len(wider := seen | {label for label, _ in hops}) <= _GRAPH_VERTICES:
            seen, starts[hops[0][0]] = wider, None
            edges += [(source, target, how) for (source, _), (target, how) in pairwise(hops)]
    chart = flowchart(edges, starts, {exposure.name for exposure in exposures})
    return ["```mermaid", chart, "```", ""] if edges else []


def _folded(title: str, lines: list[str]) -> list[str]:
    return [f"<details><summary>{title}</summary>", "", *lines, "</details>", ""] if lines else []


def _details(affected: list[Affected]) -> list[str]:
    models = {m.unique_id: m for each in reversed(affected) for m in each.models}.values()
    tests = {test.unique_id: test for each in reversed(affected) for test in each.tests}.values()
    rows = [(code(m.name), prose(extent(m)), code(path_text(m.path))) for m in models]
    kinds = ", ".join(f"{kind} ({len(found)})" for kind, found in by_kind(models).items())
    tested = [(code(test.name), code(path_text(test.path[:-1]))) for test in tests]
    return [
        *_folded(f"Affected {kinds}", _table(("Node", "What", "Path"), rows)),
        *_folded(f"Affected tests ({len(tested)})", _table(("Test", "Path"), tested)),
    ]


def readers_markdown(report: Readers) -> str:
    affected = report.affected
    lines = [MARKER, f"## Impact of {code(shortened(report.subjects) or 'nothing')}", ""]
    lines += [f"A change affects {counted(affected)}.", ""]
    lines += _exposures(affected.exposures) + _graph([affected], affected.exposures)
    if report.also_named_by:
        names = code(shortened(report.also_named_by))
        lines += [f"Also named by {names}, with no effect on the output.", ""]
    return "\n".join(lines + _details([affected]))


def verdicts_markdown(report: Verdicts) -> str:
    outcome = "passed" if report.passed else "failed"
    lines = [MARKER, f"## Impact check {outcome}", "", f"{report.summary}.", ""]
    lines += [report.caveat, ""] if report.caveat else []
    serious: list[Sequence[str]] = []
    minor: list[Sequence[str]] = []
    for change in report.changes:
        text = prose(change.message[0].upper() + change.message[1:]) + "."
        if change.breaks:
            text += f" Still read by {code(shortened(change.breaks))}."
        if change.way_out:
            text += f"<br>**Way out:** {prose(change.way_out.replace('`', chr(39)))}"
        verdict = f"**{change.verdict}**" if change.fails else change.verdict
        is_minor = change.verdict in ("cosmetic", "additive") and not change.fails
        row = (verdict, code(change.name), text, counted(change.affected))
        (minor if is_minor else serious).append(row)
    header = ("Verdict", "Node", "Change", "Affects")
    exposures, affected = exposures_of(report.changes), [c.affected for c in report.changes]
    lines += _table(header, serious or minor) + _exposures(exposures)
    if report.owners:
        lines += [f"**Tell:** {shortened([*map(code, report.owners)])}", ""]
    lines += _graph(affected, exposures)
    if serious:
        lines += _folded(f"Additive and cosmetic changes ({len(minor)})", _table(header, minor))
    return "\n".join(lines + _details(affected))
