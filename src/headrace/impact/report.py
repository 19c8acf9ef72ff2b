"""The answer of `headrace impact`, and its plain-text form."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from headrace.core.values import plural
from headrace.impact.affected import Affected, Hop, Reached, ReachedExposure, ReachedModel
from headrace.impact.owners import by_maturity
from headrace.impact.verdicts import Change
from headrace.impact.wording import listed, one_line


class Readers(Struct):
    """Who is affected by some columns or nodes."""

    subjects: list[str]
    affected: Affected
    # Models that name a column without its reaching their output. They fail if it is removed.
    also_named_by: list[str]


class Verdicts(Struct):
    """What has changed, and whom to tell."""

    passed: bool
    counts: dict[str, int]
    owners: list[str]
    changes: list[Change]

    @classmethod
    def of(cls, changes: list[Change]) -> "Verdicts":
        owners = [exposure.owner for exposure in exposures_of(changes)]
        owners += [m.owner for change in changes for m in change.affected.models if m.owner]
        counts: dict[str, int] = dict(Counter(change.verdict for change in changes))
        return cls(not any(c.fails for c in changes), counts, [*dict.fromkeys(owners)], changes)

    @property
    def summary(self) -> str:
        counts = ", ".join(f"{count} {verdict}" for verdict, count in self.counts.items())
        return f"{plural(len(self.changes), 'finding')}: {counts}" if counts else "Nothing changed"

    @property
    def caveat(self) -> str | None:
        """What a pass does not vouch for."""
        if not (self.passed and (count := self.counts.get("unknown"))):
            return None
        return (
            f"{plural(count, 'change')} could not be judged. "
            f"`--fail-on unknown` fails on {'it' if count == 1 else 'them'}."
        )


def exposures_of(changes: list[Change]) -> list[ReachedExposure]:
    """Each exposure once, with its path from the most serious change."""
    found = {e.unique_id: e for change in reversed(changes) for e in change.affected.exposures}
    return sorted(found.values(), key=by_maturity)


def path_text(path: list[Hop]) -> str:
    first, *rest = path
    hows = [f" ({hop.how})" * (hop.how not in ("copy", "reads", "tests")) for hop in rest]
    return " -> ".join([first.label, *(h.label + how for h, how in zip(rest, hows, strict=True))])


def counted(affected: Affected) -> str:
    counts = Counter(exposure=len(affected.exposures), model=0)
    counts.update(each.resource_type for each in affected.models)
    counts.update(column=len(affected.columns), test=len(affected.tests))
    parts = [f"{n} {_noun(kind) if n == 1 else _nouns(kind)}" for kind, n in counts.items() if n]
    return ", ".join(parts) or "nothing"


def _noun(kind: str) -> str:
    return kind.replace("_", " ")


def _nouns(kind: str) -> str:
    return {"analysis": "analyses", "saved_query": "saved queries"}.get(kind, f"{_noun(kind)}s")


def by_kind(nodes: Iterable[ReachedModel]) -> dict[str, list[ReachedModel]]:
    """Models, then snapshots, analyses and the like, each under its plural."""
    found: dict[str, list[ReachedModel]] = {}
    for node in sorted(nodes, key=lambda each: each.resource_type != "model"):
        found.setdefault(_nouns(node.resource_type), []).append(node)
    return found


def extent(model: ReachedModel) -> str:
    if model.unknown:
        return f"unknown, so counted as affected: {model.unknown}"
    parts = ["its rows, and so every column"] * model.rows + model.columns * (not model.rows)
    return ", ".join(parts)


def contact(exposure: ReachedExposure) -> list[str]:
    meta = [f"{name}: {value}" for name, value in exposure.meta.items()]
    return [exposure.owner, *filter(None, [exposure.url]), *meta]


def _exposure_lines(exposure: ReachedExposure, indent: str) -> Iterator[str]:
    yield f"{indent}{exposure.name} ({exposure.type}, {exposure.maturity or 'no'} maturity)"
    yield f"{indent}  {'; '.join(contact(exposure))}"
    yield f"{indent}  {path_text(exposure.path)}"


def readers_text(report: Readers) -> str:
    affected = report.affected
    lines = [f"A change to {shortened(report.subjects) or 'nothing'} affects {counted(affected)}."]
    lines += ["", "Exposures"] * bool(affected.exposures)
    for exposure in affected.exposures:
        lines += _exposure_lines(exposure, "  ")
    for kind, models in by_kind(affected.models).items():
        lines += ["", kind.capitalize()]
        for model in models:
            owner = f" [{model.owner}]" * bool(model.owner)
            lines.append(f"  {model.name}{owner}: {extent(model)}")
            lines += [f"    {path_text(model.path)}"] * model.rows  # A column's is given below.
    for title, found in (("Columns", affected.columns), ("Tests", affected.tests)):
        lines += ["", title] * bool(found) + [f"  {path_text(each.path)}" for each in found]
    if report.also_named_by:
        lines += [
            "",
            f"Also named by {', '.join(report.also_named_by)}, with no effect on the output.",
        ]
    return "\n".join(map(one_line, lines))


def verdicts_text(report: Verdicts) -> str:
    lines = []
    shown: dict[str, list[str]] = {}
    for change in report.changes:
        affected = change.affected
        lines += [
            f"{change.verdict.upper()}  {change.name}: {change.message}",
            f"  in {change.file}",
        ]
        if change.breaks:
            lines.append(f"  still read by {', '.join(change.breaks)}")
        if affected != Affected():
            lines.append(f"  affects {counted(affected)}")
        names = [exposure.name for exposure in affected.exposures]
        described = shown.setdefault(change.unique_id, [])
        if names and set(names) <= set(described):
            lines.append(f"    exposures, as above: {shortened(names)}")
        else:
            described += names
            for exposure in affected.exposures:
                lines += _exposure_lines(exposure, "    ")
        groups: dict[str, Sequence[Reached]] = {**by_kind(affected.models), "tests": affected.tests}
        for title, found in groups.items():
            if found:
                lines.append(f"    {title}: {shortened([each.name for each in found])}")
        lines += [f"  way out: {change.way_out}"] * bool(change.way_out) + [""]
    if report.owners:
        lines.append(f"Tell: {'; '.join(report.owners)}")
    outcome = "Passed." if report.passed else "Failed."
    lines.append(
        f"{report.summary}. {f'Passed, but {report.caveat}' if report.caveat else outcome}"
    )
    return "\n".join(map(one_line, lines))


def shortened(names: list[str]) -> str:
    return listed(names, 12)
