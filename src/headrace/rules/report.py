"""A run's result, ready for any format."""

from collections import Counter

from msgspec import Struct

from headrace.core.errors import Diagnostic
from headrace.rules.engine import Found, Narrowing, Run
from headrace.rules.project import Coverage
from headrace.rules.rule import Rule, Severity

_ORDER = ("error", "warn", "info")


class Item(Struct):
    """A finding to show. Its diagnostic's code is the rule's name, and its place is known."""

    found: Found
    diagnostic: Diagnostic


class Tally(Struct):
    rule: str
    category: str
    severity: Severity
    count: int


class Report(Struct):
    items: list[Item]
    rules: dict[str, Rule]
    summary: list[Tally]
    tests: Coverage
    descriptions: Coverage
    exempted: int
    baselined: int
    fixed: int
    untraced: dict[str, str]
    has_baseline: bool

    def count(self, severity: Severity) -> int:
        return sum(tally.count for tally in self.summary if tally.severity == severity)


def tallies(run: Run, found: list[Found]) -> list[Tally]:
    """A row for each rule that ran, and for each severity that it ran with."""
    counts = Counter(dict.fromkeys(((use.rule.name, use.severity) for use in run.uses), 0))
    counts.update((each.rule.name, each.severity) for each in found)
    rows = [Tally(name, run.rules[name].category, level, n) for (name, level), n in counts.items()]
    return sorted(rows, key=lambda row: (_ORDER.index(row.severity), -row.count, row.rule))


def report_of(run: Run, narrowing: Narrowing | None) -> Report:
    within, project = run.within(narrowing), run.project
    shown = [each for each in within if not run.is_accepted(each)]
    items = []
    for each in shown:
        file, line = run.places.of(each.finding)
        message, hint = " ".join(each.finding.message.split()), each.finding.hint
        items.append(Item(each, Diagnostic(message, each.rule.name, file, line, hint=hint)))
    items.sort(key=lambda item: (item.diagnostic.file, item.diagnostic.line, item.diagnostic.code))
    return Report(
        items,
        run.rules,
        tallies(run, shown),
        project.test_coverage,
        project.documentation_coverage,
        run.exempted,
        len(within) - len(shown),
        run.fixed(),
        project.untraced,
        run.baseline.exists,
    )
