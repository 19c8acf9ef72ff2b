"""A whole run: schemas, the opening hooks, the nodes, the closing hooks."""

import time
from collections.abc import Iterable

from headrace.compile.scope import RunScope
from headrace.context.runtime import Runtime
from headrace.core.errors import DatabaseError
from headrace.core.nodes import Member, Node
from headrace.core.results import Result
from headrace.core.values import plural
from headrace.run.hooks import run_hooks
from headrace.run.plan import plan
from headrace.run.runner import Action, Runner
from headrace.run.scheduler import Scheduler


def execute(
    runtime: Runtime,
    work: dict[str, Member],
    action: Action,
    *,
    hooks: bool = False,
    writes: bool = False,
    tests_block: bool = False,
    threads: int | None = None,
) -> tuple[list[Result], bool]:
    """Return every result, and whether the user interrupted the run."""
    invocation = runtime.invocation
    event = ("LogNodeResult", "info" if hooks or writes else "debug")

    def finished(result: Result) -> None:
        invocation.emit(*event, result.status, result)  # type: ignore[arg-type]

    threads = threads or runtime.workspace.target["threads"]
    target = runtime.workspace.target["name"]
    about = (
        f"Running {plural(len(work), 'node')} on {plural(threads, 'thread')} (target '{target}')"
    )
    sizes = {"node_count": len(work), "num_threads": threads, "target_name": target}
    invocation.emit("ConcurrencyLine", "info", about, sizes)
    if writes:
        _create_schemas(runtime, work.values())
    results = run_hooks(runtime, "on-run-start", finished, []) if hooks else []
    if any(result.status == "error" for result in results):
        invocation.cancelled.set()
    graph = plan(runtime.manifest, set(work), tests_block)
    scheduler = Scheduler(runtime, graph, work, Runner(runtime, action).execute, finished)
    scheduler.run(threads)
    results += scheduler.results
    if hooks and not scheduler.interrupted:
        results += run_hooks(runtime, "on-run-end", finished, results)
    return results, scheduler.interrupted


def _create_schemas(runtime: Runtime, members: Iterable[Member]) -> None:
    stores = runtime.invocation.flags.store_failures
    needed = {
        (node.database, node.schema): node
        for node in members
        if isinstance(node, Node)
        and (
            node.relation_name
            or node.resource_type == "function"
            or (stores and node.config.get("store_failures", False) is None)
        )
    }
    if runtime.host:
        runtime.host.prepare(needed.values())
        return
    connection = runtime.warehouse.connection
    existing = {(name.lower(), schema.lower()) for name, schema in connection.list_schemas()}
    adapter = RunScope(runtime, None).member("adapter")
    for node in needed.values():
        relation = runtime.workspace.own_relation(node)
        if runtime.warehouse.key(relation)[:2] in existing:
            continue
        # Even `if not exists` fails while another run is creating the same schema.
        for pause in (0.02, 0.1, 0.5, None):
            try:
                adapter.create_schema(relation)
                break
            except DatabaseError:
                if pause is None:
                    raise
                runtime.release()
                time.sleep(pause)
