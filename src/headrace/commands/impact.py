"""Say who is affected by a column or selection, or judge the changes since an earlier state."""

from contextlib import AbstractContextManager, nullcontext

import msgspec

from headrace.artifacts.saved import SavedManifest
from headrace.commands.session import Session, open_session
from headrace.context.runtime import Runtime
from headrace.core.errors import UsageError
from headrace.core.invocation import Invocation
from headrace.core.results import Outcome
from headrace.core.values import plain
from headrace.impact.affected import summarise
from headrace.impact.changes import review
from headrace.impact.earlier import runtime_from
from headrace.impact.flow import Flow, Spot
from headrace.impact.markdown import readers_markdown, verdicts_markdown
from headrace.impact.names import find_spot
from headrace.impact.report import Readers, Verdicts, readers_text, verdicts_text
from headrace.impact.verdicts import Settings, Threshold
from headrace.impact.versions import Versions
from headrace.lineage import RELATIONS, Lineage
from headrace.project.settings import load_section


class _Options(msgspec.Struct):
    column: list[str] = []
    format: str = "text"
    fail_on: Threshold | None = None


def run(invocation: Invocation) -> Outcome:
    options, flags = invocation.options_as(_Options), invocation.flags
    is_selection = bool(flags.select or flags.models or flags.selector)
    if not (options.column or is_selection or flags.state or flags.base):
        hint = "Give --column MODEL.COLUMN, --select SELECTOR, --state FOLDER or --base GIT_REF."
        raise UsageError("impact needs a change to look at.", hint=hint)
    if (options.column or is_selection) and options.fail_on:
        raise UsageError("--fail-on judges changes, so it cannot go with --column or --select.")
    if flags.exclude and not is_selection:
        raise UsageError("--exclude needs --select.")
    flags.write_json = False  # The target folder may be the state that is compared with.
    with open_session(invocation) as session, Lineage(session.runtime) as lineage:
        if options.column or is_selection:
            readers = _readers(session, lineage, options.column, is_selection)
            text = readers_text if options.format == "text" else readers_markdown
            invocation.answer(_json(readers) if options.format == "json" else text(readers))
            return Outcome()
        verdicts = _verdicts(session, lineage, options.fail_on)
        show = verdicts_text if options.format == "text" else verdicts_markdown
        invocation.answer(_json(verdicts) if options.format == "json" else show(verdicts))
        return Outcome(verdicts.passed)


def _json(report: Readers | Verdicts) -> str:
    return msgspec.json.encode(report, enc_hook=plain).decode()


def _readers(session: Session, lineage: Lineage, columns: list[str], is_selection: bool) -> Readers:
    starts = [find_spot(lineage, text, needs_column=True) for text in columns]
    if is_selection:
        starts += map(Spot, session.select((*RELATIONS, "function")))
    if not starts and not any("state:" in word for word in session.flags.selected_words):
        raise UsageError("The selection holds no model, seed, snapshot or source.")
    flow, members = Flow(lineage), session.manifest.members
    for warning in flow.misspelt():
        session.invocation.warn(warning)
    reach = flow.reach(starts)
    reached = {spot.node for spot in reach}
    idle = {key for spot in starts for key in flow.naming(spot) if key not in reached}
    subjects = [f"{members[s.node].label_in_logs}.{s.column}".rstrip(".") for s in starts]
    named = sorted(members[key].label_in_logs for key in idle)
    return Readers(subjects, summarise(flow, reach), named)


def _verdicts(session: Session, lineage: Lineage, fail_on: Threshold | None) -> Verdicts:
    settings = load_section(session.invocation, "impact", Settings)
    settings.fail_on = fail_on or settings.fail_on
    with _earlier(session) as (saved, earlier):
        versions = Versions(Flow(lineage), earlier, saved)
        return Verdicts.of(review(versions, settings, knows_old_vars=bool(session.flags.base)))


def _earlier(session: Session) -> AbstractContextManager[tuple[SavedManifest, Runtime]]:
    if session.flags.base:
        from headrace.commands.base_state import project_at

        return project_at(session, session.flags.base)
    state = session.state
    return nullcontext((state.whole_manifest, runtime_from(state, session.runtime)))
