"""Coverage and rule findings, as `headrace check` gives them."""

from msgspec import Struct

from headrace.core.errors import Diagnostic, Failure
from headrace.core.nodes import GenericTest, Model
from headrace.rules import Project
from headrace.rules.engine import Run
from headrace.rules.project import owner_of
from headrace.rules.report import report_of
from headrace.site.columns import Columns
from headrace.site.listing import Listing

# How many have something, and how many there are.
Share = tuple[int, int]
MEASURES = ("Models described", "Models tested", "Columns described")


class ShownFinding(Struct, omit_defaults=True):
    rule: str
    severity: str
    message: str
    place: str
    hint: str | None = None
    # The position of the resource on whose page it belongs.
    node: int | None = None


class Findings(Struct):
    findings: list[ShownFinding] = []
    # Each rule that ran, with its summary.
    rules: list[tuple[str, str]] = []
    # How many more are exempt, or accepted by the baseline.
    accepted: int = 0
    # Why the rules could not run.
    problem: str | None = None


def check(project: Project, listing: Listing) -> Findings:
    """A fault in the rules' settings costs the site its findings, but not its other pages."""
    try:
        report = report_of(Run(project, [], online=False), None)
    except Failure as failure:
        found = failure.diagnostic
        message = f"The site shows no findings: {found.message}"
        warning = Diagnostic(message, "RulesNotRun", found.file, found.line, found.near, found.hint)
        project.runtime.invocation.warn(warning)
        return Findings(problem=f"{found.message} ({found.file})" if found.file else found.message)
    findings = []
    for item in report.items:
        subject, said = item.found.finding.subject, item.diagnostic
        key = subject.unique_id if subject else ""
        if isinstance(subject, GenericTest) and subject.parents:
            key = owner_of(subject)
        place, node = f"{said.file}:{said.line}", listing.positions.get(key)
        findings.append(
            ShownFinding(said.code, item.found.severity, said.message, place, said.hint, node)
        )
    rules = [(name, rule.summary) for name, rule in report.rules.items()]
    return Findings(findings, rules, report.exempted + report.baselined)


class Coverage:
    def __init__(self, project: Project, columns: Columns) -> None:
        self._project, self._columns = project, columns
        self._undescribed = {m.unique_id for m in project.documentation_coverage.lacking}
        self._untested = {m.unique_id for m in project.test_coverage.lacking}

    def overall(self) -> list[tuple[str, Share]]:
        return list(zip(MEASURES, self._shares(self._project.models), strict=True))

    def by_folder(self) -> list[tuple[str, str, int, list[Share]]]:
        """By package and folder, the root project first. Deeper folders count with the third."""
        folders: dict[tuple[str, str], list[Model]] = {}
        for model in self._project.models:
            folder = "/".join(model.original_file_path.split("/")[:-1][:3])
            folders.setdefault((model.package_name, folder), []).append(model)
        places = sorted(folders, key=lambda place: (place[0] != self._project.name, place))
        return [(*place, len(folders[place]), self._shares(folders[place])) for place in places]

    def _shares(self, models: list[Model]) -> list[Share]:
        keys = {model.unique_id for model in models}
        columns = [c for key in keys for c in self._columns.of(key).values() if not c.absent]
        return [
            (len(keys - self._undescribed), len(keys)),
            (len(keys - self._untested), len(keys)),
            (sum(bool(column.description) for column in columns), len(columns)),
        ]
