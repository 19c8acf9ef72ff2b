"""Write each selected node's SQL to target/compiled, and print those that were named."""

from collections.abc import Collection

import msgspec

from headrace.artifacts.results import write_run_results
from headrace.commands.session import Session, open_session
from headrace.core.errors import Failure, UsageError
from headrace.core.invocation import Invocation
from headrace.core.nodes import Code, Member
from headrace.core.results import Outcome, Result
from headrace.parse.configs import DEFAULTS
from headrace.run.execution import execute
from headrace.run.runner import Action, Runner, compile_only

KINDS = ("model", "seed", "snapshot", "test", "analysis", "operation", "function")


def run(invocation: Invocation) -> Outcome:
    with open_session(invocation, connects=True) as session:
        return run_in(session)


def run_in(session: Session, only: Collection[str] | None = None) -> Outcome:
    results = act(session, compile_only, only)
    words = set(session.flags.selected_words)
    for result in results:
        node = result.node
        if isinstance(node, Code) and _is_named(node, words):
            if session.flags.output == "json":
                fields = {"node": node.name, "compiled": node.compiled_code}
                text = msgspec.json.encode(fields).decode()
            else:
                session.invocation.info(f"Compiled '{node.label_in_logs}':")
                text = str(node.compiled_code).strip()
            session.invocation.emit("CompiledNode", "result", text, node)
    return Outcome(True, results)


def _is_named(node: Member, words: set[str]) -> bool:
    if node.resource_type == "sql_operation" or node.name in words:
        return True
    path = node.original_file_path
    if not words or path.endswith((".yml", ".yaml")):
        return False
    return not words.isdisjoint(
        (node.label_in_logs, path, path.rpartition("/")[2], ".".join(node.fqn))
    )


def act(session: Session, action: Action, only: Collection[str] | None = None) -> list[Result]:
    """Apply an action to the selection or the inline query. Any error fails the whole command."""
    flags, runtime = session.flags, session.runtime
    if flags.inline is not None and (flags.select or flags.selector):
        raise UsageError("Give --select or --inline, not both.")
    if flags.inline is not None:
        if flags.defer:
            session.load_deferred()
        results = [Runner(runtime, action).execute(_inline(session, flags.inline))]
    else:
        work = session.select_work(KINDS, only)
        results, interrupted = execute(runtime, work, action)
        write_run_results(runtime, results)
        if interrupted:
            raise KeyboardInterrupt
    refuse_failures(session, results, "failed.")
    return results


def refuse_failures(
    session: Session, results: list[Result], outcome: str, hint: str | None = None
) -> None:
    problems = [result.diagnostic for result in results if result.diagnostic]
    for problem in problems:
        session.invocation.error(problem)
    if problems:
        raise Failure(f"{len(problems)} of {len(results)} nodes {outcome}", hint=hint)


def _inline(session: Session, sql: str) -> Code:
    package, target = session.manifest.project_name, session.runtime.workspace.target
    return Code(
        name="inline_query",
        resource_type="sql_operation",
        package_name=package,
        path="inline_query",
        original_file_path="inline_query",
        unique_id=f"sql_operation.{package}.inline_query",
        fqn=[package, "inline_query"],
        config=DEFAULTS["operation"],
        database=target["database"],
        schema=target["schema"],
        alias="inline_query",
        raw_code=sql,
    )
