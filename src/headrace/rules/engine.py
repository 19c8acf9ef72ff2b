"""Run rules, and apply to their findings the scope, the exemptions and the baseline."""

from collections.abc import Collection, Iterator, Sequence

from msgspec import Struct

from headrace.core.errors import Diagnostic, Failure, ProjectError
from headrace.core.nodes import Member, Resource
from headrace.project.settings import FILE, load_section
from headrace.rules.baseline import Baseline, Entry, entries_of
from headrace.rules.catalog import Catalog, placed
from headrace.rules.evaluator_exceptions import from_evaluator
from headrace.rules.exemptions import Exemption, ExemptionIndex, from_meta, from_settings
from headrace.rules.places import Places
from headrace.rules.project import Project
from headrace.rules.rule import Finding, Rule, Severity
from headrace.rules.settings import Settings, Use, plan


class Found(Struct):
    """A finding that no exemption covers."""

    rule: Rule
    severity: Severity
    finding: Finding
    entries: set[Entry]


class Narrowing(Struct):
    """The part of the project to report on. Rules always see all of it."""

    keys: Collection[str]
    # Whether a finding also counts when it is only related to one of `keys`.
    by_relation: bool

    def keeps(self, finding: Finding) -> bool:
        subject = finding.subject
        if isinstance(subject, Member) and subject.unique_id in self.keys:
            return True
        is_related = any(each.unique_id in self.keys for each in finding.related)
        if isinstance(subject, Member):
            return self.by_relation and is_related
        # A saved state cannot tell whether a finding about nothing in the graph is new.
        return is_related or (self.by_relation and not finding.related)


class Run:
    def __init__(self, project: Project, names: list[str], online: bool) -> None:
        """`names` are the rules or categories to run. With none, the settings decide."""
        self.project = project
        self.places = Places(project.manifest, project.root)
        settings = load_section(project.runtime.invocation, "check", Settings)
        catalog = Catalog(project.runtime)
        self.uses = plan(project, catalog, settings, names, online)
        self.rules = {use.rule.name: use.rule for use in self.uses}
        self.baseline = Baseline(project.root, settings.baseline)
        self.exempted = 0
        self.found: list[Found] = []
        by_rule: dict[str, list[Exemption]] = {}
        for exemption in (
            *from_settings(project, catalog, settings.exemptions or []),
            *from_evaluator(project, catalog),
            *from_meta(project, catalog),
        ):
            by_rule.setdefault(exemption.rule, []).append(exemption)
        project.exemptions = [each for name in self.rules for each in by_rule.get(name, ())]
        # The rule that judges exemptions runs when all the others have used theirs.
        for use in sorted(self.uses, key=lambda use: use.rule.category == "upkeep"):
            in_force = (each for each in by_rule.get(use.rule.name, ()) if not each.expired)
            self._apply(use, ExemptionIndex(in_force))

    def _apply(self, use: Use, exemptions: ExemptionIndex) -> None:
        for finding in self._in_scope(use):
            matched = exemptions.matching(finding)
            for exemption in matched:
                exemption.is_used = True
            if matched:
                self.exempted += 1
            else:
                entries = entries_of(use.rule.name, finding)
                self.found.append(Found(use.rule, use.severity, finding, entries))

    def _in_scope(self, use: Use) -> Iterator[Finding]:
        project, rule = self.project, use.rule
        try:
            chosen = project.select(*use.select) if use.select else None
            dropped = project.select(*use.exclude)
        except Failure as failure:
            raise failure.at(FILE, rule.name) from None

        def is_in(resource: Resource) -> bool:
            if chosen is not None and resource.resource_type != "macro":
                return resource.unique_id in chosen and resource.unique_id not in dropped
            # The package judges installed packages too. Other rules need to be told to.
            is_own = rule.from_evaluator or resource.package_name == project.name
            return is_own and resource.unique_id not in dropped

        kinds, scope = use.resource_types or ["model"], []
        if rule.takes_scope:
            macros = project.manifest.macros.values() if "macro" in kinds else ()
            scope = list(filter(is_in, [*project.of_type(*kinds), *macros]))
        if chosen is not None and not (scope if rule.takes_scope else chosen):
            what = " or ".join(kinds) if rule.takes_scope else "resource"
            message = f"The rule '{rule.name}' checks nothing: its `select` matches no {what}."
            hint = "Correct `select`" + ", or set `resource_types`" * rule.takes_scope + "."
            diagnostic = Diagnostic(message, "EmptyRuleScope", FILE, None, (rule.name,), hint)
            project.runtime.invocation.warn(diagnostic)
        for finding in self._call(use, (project, scope) if rule.takes_scope else (project,)):
            subject = finding.subject
            own: Sequence[Resource] = [subject] if subject else []
            own = own if isinstance(subject, Member) else finding.related or own
            if not own or any(map(is_in, own)):
                yield finding

    def _call(self, use: Use, arguments: tuple[object, ...]) -> list[Finding]:
        rule = use.rule
        try:
            findings = list(rule.check(*arguments, **use.options) or ())
        except Failure as failure:
            raise failure.at(rule.file or FILE, rule.name) from None
        except (Exception, SystemExit) as error:
            if rule.file is None:
                raise
            raise placed(error, rule.file) from None
        for finding in findings if rule.file else ():
            if not isinstance(finding, Finding) or not isinstance(finding.subject, Resource | None):
                message = f"The rule '{rule.name}' must yield Finding(resource, message)."
                raise ProjectError(message, file=rule.file, near=[rule.name])
            finding.message = str(finding.message)
            if finding.subject is None and finding.file is None:
                finding.file = rule.file
            if finding.subject is None and not finding.identities[0]:
                finding.parts = [finding.message]
        return findings

    def within(self, narrowing: Narrowing | None) -> list[Found]:
        return [each for each in self.found if narrowing is None or narrowing.keeps(each.finding)]

    def update_baseline(self, narrowing: Narrowing | None) -> None:
        """Accept today's findings. Other rules and other resources keep their entries."""

        shown = {e for each in self.within(narrowing) if each.finding.subject for e in each.entries}

        def is_judged(entry: Entry) -> bool:
            rule, key, part = entry
            is_in = narrowing is None or (part if key == "project" else key) in narrowing.keys
            return rule in self.rules and (is_in or entry in shown)

        entries = (entry for each in self.found for entry in each.entries)
        self.baseline.replace(is_judged, filter(is_judged, entries))

    def is_accepted(self, found: Found) -> bool:
        return found.entries <= self.baseline.entries

    def fixed(self) -> int:
        """How many entries of the baseline no longer match a finding."""
        current = {entry for each in self.found for entry in each.entries}
        return sum(rule in self.rules for rule, _, _ in self.baseline.entries - current)
