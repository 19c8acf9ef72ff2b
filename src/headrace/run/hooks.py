"""on-run-start and on-run-end."""

from collections.abc import Callable
from typing import Any

from headrace.compile.scope import RunScope
from headrace.context.runtime import Runtime
from headrace.core.nodes import Member, Node, Operation
from headrace.core.results import Result
from headrace.core.sql import is_blank
from headrace.run.runner import Runner


def run_hooks(
    runtime: Runtime, moment: str, finished: Callable[[Result], None], results: list[Result]
) -> list[Result]:
    """Run packages' hooks and then the root project's. After a failure the rest are skipped."""
    hooks = [
        node
        for node in runtime.manifest.nodes.values()
        if type(node) is Operation and moment in node.tags
    ]
    hooks.sort(key=lambda hook: (hook.package_name == runtime.macros.root, hook.package_name))
    extra = _after(results) if hooks and moment == "on-run-end" else {}

    def run(runner: Runner, hook: Member) -> Result:
        assert isinstance(hook, Operation)
        scope = RunScope(runtime, hook)
        scope.values |= extra
        runner.compile(hook, scope)
        if not is_blank(sql := hook.compiled_code or ""):
            scope.connection.execute_foreign(sql)
        scope.connection.commit()
        return Result(hook, "success", f"{hook.package_name}.{moment}.{hook.index} passed", 0)

    runner, done = Runner(runtime, run), list[Result]()
    for hook in hooks:
        if done and done[-1].status != "success":
            done.append(Result(hook, "skipped", "an earlier hook failed", 1))
        else:
            done.append(runner.execute(hook))
            done[-1].thread_id, done[-1].failures = "main", int(done[-1].status != "success")
        finished(done[-1])
    return done


def _after(results: list[Result]) -> dict[str, Any]:
    built = {
        (result.node.database, result.node.schema)
        for result in results
        if isinstance(result.node, Node)
        and result.node.relation_name
        and result.status not in ("error", "fail", "skipped")
    }
    return {
        "results": [
            r for r in results if r.node.resource_type != "operation" or r.status == "error"
        ],
        "schemas": sorted({schema for _, schema in built}),
        "database_schemas": sorted(built, key=str),
    }
