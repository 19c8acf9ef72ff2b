"""Call one macro, or run one piece of SQL."""

from headrace.artifacts.results import write_run_results
from headrace.commands.session import Session, open_session
from headrace.compile.scope import RunScope
from headrace.context.macros import BUILT_IN, Written
from headrace.core.errors import CompileError, Diagnostic, UsageError, suggestion
from headrace.core.invocation import Invocation
from headrace.core.nodes import Member
from headrace.core.results import Outcome, Result
from headrace.run.runner import Runner


def run(invocation: Invocation) -> Outcome:
    if bool(invocation.flags.macro) == bool(invocation.flags.sql):
        raise UsageError("Give the name of a macro, or --sql.")
    with open_session(invocation, connects=True) as session:
        return run_in(session)


def run_in(session: Session, only: object = None) -> Outcome:
    runtime, flags = session.runtime, session.flags
    macros = RunScope(runtime, None).macros
    package, _, name = (flags.macro or "inline_query").rpartition(".")
    searched = [package] if package else [macros.root, *macros.packages, BUILT_IN]
    found = next(
        (macros.of_package(p)[name] for p in searched if name in macros.of_package(p)), None
    )
    owner = found.macro.package_name if isinstance(found, Written) else macros.root
    if found is None and not flags.sql:
        known = [macro for table in macros.packages.values() for macro in table]
        message = f"There is no macro named '{flags.macro}'."
        session.invocation.error(
            Diagnostic(message, CompileError.code, hint=suggestion(name, known))
        )
        return Outcome(False)
    if flags.defer:
        session.load_deferred()

    def call(runner: Runner, member: Member) -> Result:
        scope = RunScope(runtime, None, owner)
        if flags.sql:
            scope.connection.execute_foreign(scope.text(flags.sql))
        elif found is not None:
            scope.bind(found)(**flags.args)
        # dbt drops work that the macro did not commit, and still reports success.
        runtime.release(commit=True)
        return Result(member, "success", None, 0)

    file = found.macro.original_file_path if isinstance(found, Written) else "dbt_project.yml"
    subject = Member(
        name=name,
        resource_type="macro",
        package_name=owner,
        path=file,
        original_file_path=file,
        unique_id=f"macro.{owner}.{name}",
        fqn=[owner, name],
    )
    result = Runner(runtime, call).execute(subject)
    write_run_results(runtime, [result])
    if result.diagnostic:
        session.invocation.error(result.diagnostic)
    return Outcome(result.status == "success", [result])
