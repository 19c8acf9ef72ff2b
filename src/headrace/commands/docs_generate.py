"""Compile the project, and write catalog.json and the docs site."""

import os

from msgspec import Struct

from headrace.artifacts.catalog import Catalog, read_catalog, write_catalog
from headrace.artifacts.results import write_run_results
from headrace.commands.compile import KINDS, refuse_failures
from headrace.commands.session import Session, open_session
from headrace.core.errors import Failure
from headrace.core.files import write_atomically
from headrace.core.invocation import Invocation
from headrace.core.results import Outcome, Result
from headrace.core.values import plural
from headrace.run.execution import execute
from headrace.run.runner import compile_only
from headrace.site.build import build_site
from headrace.site.bundle import PAGE


class Options(Struct):
    compile: bool = True
    empty_catalog: bool = False
    static: bool = False


def run(invocation: Invocation) -> Outcome:
    options = invocation.options_as(Options)
    with open_session(invocation) as session:
        results = _compile(session) if options.compile else []
        catalog = {} if options.empty_catalog else _catalog(session)
        write_catalog(session.runtime, catalog)
        invocation.info(f"The catalog describes {plural(len(catalog), 'relation')}")
        workspace = session.runtime.workspace
        site = build_site(session.runtime, catalog, session.matching)
        for name in [PAGE, "static_index.html"] if options.static else [PAGE]:
            write_atomically(os.path.join(workspace.target_folder, name), site)
            invocation.info(f"Wrote {os.path.join(workspace.target_path, name)}")
    return Outcome(True, results, catalog)


def _compile(session: Session) -> list[Result]:
    runtime = session.runtime
    results, interrupted = execute(runtime, session.select_work(KINDS), compile_only)
    if interrupted:
        raise KeyboardInterrupt
    # The last build's results stay: the site shows them, and `retry` and `result:` read them.
    if not os.path.exists(os.path.join(runtime.workspace.target_folder, "run_results.json")):
        write_run_results(runtime, results)
    hint = "--no-compile writes them without compiled SQL."
    refuse_failures(session, results, "failed to compile, so no docs were written.", hint)
    return results


def _catalog(session: Session) -> Catalog:
    members = session.select((*KINDS, "source")).values()
    try:
        return read_catalog(session.runtime, members)
    except Failure as failure:
        found = failure.diagnostic
        found.hint = found.hint or "--empty-catalog writes the docs without reading the catalog."
        raise
