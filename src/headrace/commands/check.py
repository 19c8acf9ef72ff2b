"""Check the project against its rules."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from msgspec import Struct

from headrace.commands.session import Session, open_session
from headrace.core.errors import Diagnostic, ProjectError, UsageError
from headrace.core.invocation import Invocation
from headrace.core.results import Outcome
from headrace.core.values import plural
from headrace.rules.catalog import Catalog
from headrace.rules.engine import Narrowing, Run
from headrace.rules.formats import render
from headrace.rules.project import Project
from headrace.rules.report import report_of


class Options(Struct):
    rules: list[str] = []
    explain: str | None = None
    format: str = "text"
    update_baseline: bool = False
    store: bool = False
    online: bool = False


@contextmanager
def open_project(invocation: Invocation) -> Iterator[tuple[Session, Project]]:
    # A linter must not replace the manifest of the last real run, which may be its own --state.
    invocation.flags.write_json = invocation.options.setdefault("write_json", False)
    # A macro's print() would spoil the report on stdout.
    invocation.flags.print = invocation.options.get("print", False)
    with (
        open_session(invocation) as session,
        closing(Project(session.runtime, session.matching)) as project,
    ):
        yield session, project


def run(invocation: Invocation) -> Outcome:
    options = invocation.options_as(Options)
    if options.explain is not None:
        invocation.answer(_explain(invocation, options.explain))
        return Outcome()
    names = [name for words in options.rules for name in words.replace(",", " ").split()]
    with open_project(invocation) as (session, project):
        narrowing = narrowing_of(session)
        checked = Run(project, names, options.online)
        if options.update_baseline:
            checked.update_baseline(narrowing)
            invocation.info(f"Wrote {checked.baseline.file}.")
        report = report_of(checked, narrowing)
        invocation.answer(render(report, options.format, project.root, invocation.cwd))
        if options.store:
            from headrace.rules.store import store

            count = store(checked, is_partial=bool(names))
            invocation.info(f"Stored {plural(count, 'table')} in the schema dbt_project_evaluator.")
    failing = report.count("error") or (invocation.flags.warn_error and report.count("warn"))
    return Outcome(options.update_baseline or not failing)


def narrowing_of(session: Session) -> Narrowing | None:
    flags, members = session.flags, session.manifest.members
    has_state = bool(flags.state or flags.base)
    if flags.select or flags.models or flags.exclude or flags.selector:
        keys = set(session.select({member.resource_type for member in members.values()}))
        words = flags.selected_words
        if not keys and words and not has_state:
            raise UsageError(f"The selection '{' '.join(words)}' matches nothing to check.")
        return Narrowing(keys, any("state:" in word for word in words))
    if not has_state:
        return None
    from headrace.rules.changes import changed

    keys = changed(session.runtime, session.state.manifest)
    since = flags.base or flags.state
    session.invocation.info(f"Reporting on {plural(len(keys), 'resource')} changed since {since}.")
    return Narrowing(keys, True)


def _explain(invocation: Invocation, name: str) -> str:
    from headrace.rules.reference import page, reference

    catalog = Catalog()
    if name == "all":
        return reference(catalog.rules.values())
    if catalog.find(name) is None:
        try:
            with open_project(invocation) as (session, _):
                catalog = Catalog(session.runtime)
        except ProjectError as failure:
            invocation.warn(
                Diagnostic(f"The project's own rules are unknown: {failure}", "NoRules")
            )
    return page(catalog.named(name))
