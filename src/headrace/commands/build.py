"""build, and the commands that build one kind of node: run, seed, snapshot and test."""

from collections.abc import Collection

from headrace.artifacts.results import write_run_results
from headrace.commands.session import Session, open_session
from headrace.compile.windows import moment, sample_window
from headrace.core.errors import UsageError
from headrace.core.invocation import Invocation
from headrace.core.nodes import Node
from headrace.core.results import FAILED, Outcome, Result
from headrace.run.execution import execute
from headrace.run.runner import build

KINDS = {
    "build": (
        "model",
        "seed",
        "snapshot",
        "test",
        "unit_test",
        "exposure",
        "function",
        "saved_query",
    ),
    "run": ("model",),
    "seed": ("seed",),
    "snapshot": ("snapshot",),
    "test": ("test", "unit_test"),
}


def run(invocation: Invocation) -> Outcome:
    _check_times(invocation)
    with open_session(invocation, connects=True) as session:
        return run_in(session)


def run_in(session: Session, only: Collection[str] | None = None) -> Outcome:
    which = session.flags.which
    selected = session.select_work(session.resource_types(KINDS[which], KINDS[which]), only)
    work = {k: m for k, m in selected.items() if not (isinstance(m, Node) and m.is_ephemeral)}
    results, interrupted = list[Result](), False
    if work:
        results, interrupted = execute(
            session.runtime, work, build, hooks=True, writes=True, tests_block=which == "build"
        )
    if session.flags.show:
        from headrace.commands.show import show_seeds

        show_seeds(session, results)
    return conclude(session, results, interrupted)


def conclude(session: Session, results: list[Result], interrupted: bool) -> Outcome:
    write_run_results(session.runtime, results)
    session.invocation.emit("EndRunResult", "info", "", results)
    if interrupted:
        raise KeyboardInterrupt
    return Outcome(not any(result.status in FAILED for result in results), results)


def _check_times(invocation: Invocation) -> None:
    flags = invocation.flags
    start, end = flags.event_time_start, flags.event_time_end
    if bool(start) != bool(end):
        raise UsageError("Give both --event-time-start and --event-time-end, or neither.")
    if start and moment(start) >= moment(end):
        raise UsageError("--event-time-start must be before --event-time-end.")
    if flags.sample:
        sample_window(flags.sample, invocation.started_at)
