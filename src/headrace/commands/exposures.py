"""Print the exposures for review, each with its findings."""

from headrace.commands.check import Options, narrowing_of, open_project
from headrace.core.invocation import Invocation
from headrace.core.results import Outcome
from headrace.rules.engine import Run
from headrace.rules.report import report_of
from headrace.rules.review import review

_RULES = ["exposures", "governance", "performance"]


def run(invocation: Invocation) -> Outcome:
    options = invocation.options_as(Options)
    with open_project(invocation) as (session, project):
        narrowing = narrowing_of(session)
        checked = Run(project, _RULES, options.online)
        # A review is the time to look at what the baseline has accepted.
        checked.baseline.entries.clear()
        chosen = [e for e in project.exposures if not narrowing or e.unique_id in narrowing.keys]
        invocation.answer(review(checked, report_of(checked, None), chosen, options.format))
    return Outcome()
