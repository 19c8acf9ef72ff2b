"""The changes found so far, each with whom it reaches and what to do about it."""

from datetime import date, timedelta

from headrace.core.nodes import Member
from headrace.impact.affected import Affected, summarise
from headrace.impact.flow import Flow, Spot
from headrace.impact.verdicts import Change, Settings, Verdict


class Findings:
    def __init__(self, flow: Flow, settings: Settings) -> None:
        self._flow = flow
        self.settings = settings
        self.by_node: dict[str, list[Change]] = {}
        # The readers that fail for want of a column, whose own faults need no second report.
        self.broken: set[str] = set()

    def add(
        self, verdict: Verdict, member: Member, message: str, column: str | None = None
    ) -> Change:
        """A change that reaches no one."""
        file = self._flow.manifest.file_of(member)
        change = Change(verdict, member.unique_id, member.label_in_logs, file, column, message)
        self.by_node.setdefault(member.unique_id, []).append(change)
        return change

    def spread(
        self, verdict: Verdict, member: Member, message: str, column: str | None = None
    ) -> Change:
        """A change that reaches everything downstream of a column, or of the whole member."""
        change = self.add(verdict, member, message, column)
        change.affected = self.downstream(Spot(member.unique_id, column or ""))
        return change

    def downstream(self, spot: Spot) -> Affected:
        return summarise(self._flow, self._flow.reach([spot]))

    def earliest_end(self, affected: Affected) -> date | None:
        """The first day on which these readers will have had their notice, if any is owed."""
        days = self.settings.notice_days(affected)
        return self._flow.lineage.runtime.now.date() + timedelta(days) if days else None

    def new_version(self, affected: Affected) -> str:
        end = self.earliest_end(affected)
        when = f" of {end} or later" if end else ""
        return f"Make the change in a new version, and give this one a deprecation_date{when}."
