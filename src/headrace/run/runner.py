"""Compile and execute one member, and say what became of it."""

import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime

from headrace.compile.compiler import Compiler
from headrace.compile.scope import RunScope
from headrace.context.runtime import Runtime
from headrace.core.errors import CompileError, Diagnostic, Failure
from headrace.core.nodes import Code, Member, Model, Node
from headrace.core.resources import UnitTest
from headrace.core.results import Result, Timing
from headrace.core.values import plural
from headrace.run.failures import failed, place_of
from headrace.run.guards import check_before_building
from headrace.run.query_comment import query_comment
from headrace.run.screens import Screens

Action = Callable[["Runner", Member], Result]


class Runner:
    def __init__(self, runtime: Runtime, action: Action) -> None:
        self.runtime = runtime
        self.compiler = Compiler(runtime)
        self.screens = Screens(runtime)
        self._action = action
        self._compiled_at: dict[str, datetime] = {}

    def execute(self, member: Member) -> Result:
        runtime = self.runtime
        runtime.invocation.emit("NodeStart", "debug", f"Began {member.unique_id}", member)
        started, clock = datetime.now(UTC), time.perf_counter()
        try:
            result = self._action(self, member)
        except Failure as failure:
            result = failed(runtime, member, failure)
        finally:
            runtime.release()
        ended = datetime.now(UTC)
        compiled = self._compiled_at.pop(member.unique_id, started)
        result.timing = [Timing("compile", started, compiled), Timing("execute", compiled, ended)]
        result.execution_time = time.perf_counter() - clock
        result.thread_id = threading.current_thread().name
        return result

    def compile(self, node: Node, scope: RunScope | None = None) -> RunScope:
        scope = scope or RunScope(self.runtime, node)
        if isinstance(node, Code):
            self.compiler.compile(scope, node)
        self._compiled_at[node.unique_id] = datetime.now(UTC)
        return scope

    def materialize(self, scope: RunScope) -> Result:
        node = scope.node
        scope.connection.comment = query_comment(scope)
        scope.bind(scope.macros.materialization(node.materialized))()
        main = scope.statements.get("main")
        if main is None:
            raise CompileError(
                f"The materialization '{node.materialized}' ran no 'main' statement."
            )
        response = main.response.to_dict() if hasattr(main.response, "to_dict") else {}
        return Result(node, "success", str(main.response), None, response)


def compile_only(runner: Runner, member: Member) -> Result:
    if isinstance(member, Node):
        runner.compile(member)
    return Result(member, "success")


def build(runner: Runner, member: Member) -> Result:
    if isinstance(member, UnitTest):
        from headrace.run.unit_tests import run_unit_test

        return run_unit_test(runner.runtime, member)
    if not isinstance(member, Node):
        return Result(member, "no-op", "NO-OP", 0)
    if member.resource_type == "test":
        return _test(runner, member)
    check_before_building(runner.runtime, member)
    result = _build_relation(runner, member)
    if isinstance(member, Model) and member.is_latest_version and result.status == "success":
        from headrace.run.version_pointer import point_at

        point_at(runner, member)
    return result


def _build_relation(runner: Runner, member: Node) -> Result:
    if (
        member.materialized == "incremental"
        and member.config["incremental_strategy"] == "microbatch"
    ):
        from headrace.run.microbatch import run_batches

        return run_batches(runner, member)
    return runner.materialize(runner.compile(member))


def _test(runner: Runner, test: Node) -> Result:
    scope = runner.compile(test)
    scope.connection.comment = query_comment(scope)
    if runner.screens.clears(scope):
        return Result(test, "pass", None, 0, {"_message": "OK"})
    result = runner.materialize(scope)
    rows = scope.statements["main"].raw_rows()
    if len(rows) != 1 or len(rows[0]) != 3:
        raise CompileError("A test's fail_calc must give exactly one value.", near=["fail_calc"])
    count, should_warn, should_error = rows[0]
    try:
        # A sum over no rows is null, which is no failure.
        failures = int(count or 0)
    except (TypeError, ValueError):
        raise CompileError(f"A test's fail_calc must give a number, not '{count}'.") from None
    result.status, result.message, result.failures = "pass", None, 0
    config = test.config
    if should_error and config["severity"].lower() == "error":
        result.status, condition = "fail", f"fail if {config['error_if']}"
    elif should_warn:
        is_error = runner.runtime.invocation.is_error("LogTestResult")
        result.status, condition = "fail" if is_error else "warn", f"warn if {config['warn_if']}"
    else:
        return result
    result.failures = failures
    result.message = f"Got {plural(failures, 'result')}, configured to {condition}"
    trail = [f"compiled code at {scope.node.compiled_path}"] if isinstance(scope.node, Code) else []
    if scope.call("should_store_failures"):
        trail.append(f"the failing rows are in {scope.relation}")
    else:
        trail.append(f"see the failing rows with `headrace show -s {test.name}`")
    result.diagnostic = Diagnostic(result.message, "Failure", trail=tuple(trail))
    result.diagnostic.file, result.diagnostic.near = place_of(runner.runtime, test)
    return result
