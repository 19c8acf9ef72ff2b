"""source freshness: check the age of each selected source, and write sources.json."""

import os

from headrace.artifacts.results import write_freshness
from headrace.commands.session import open_session
from headrace.core.invocation import Invocation
from headrace.core.resources import Source
from headrace.core.results import FAILED, Outcome
from headrace.run.execution import execute
from headrace.run.freshness import check_freshness, has_thresholds


def run(invocation: Invocation) -> Outcome:
    with open_session(invocation, connects=True) as session:
        sources = session.select_work(("source",))
        work = {k: s for k, s in sources.items() if isinstance(s, Source) and has_thresholds(s)}
        results, interrupted = execute(session.runtime, dict(work), check_freshness, hooks=True)
        for result in results:
            if result.diagnostic and result.node.resource_type == "source":
                result.status = "runtime error"
        given = invocation.flags.output
        write_freshness(
            session.runtime,
            results,
            os.path.join(invocation.cwd, given) if given else "sources.json",
        )
        invocation.emit("EndRunResult", "info", "", results)
    if interrupted:
        raise KeyboardInterrupt
    return Outcome(not any(result.status in FAILED for result in results), results)
