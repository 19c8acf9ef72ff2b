"""Compile and execute one member, and say what became of it."""

import re
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime

from headrace.compile.compiler import Compiler
from headrace.compile.scope import RunScope
from headrace.context.runtime import Runtime
from headrace.core.errors import CompileError, DatabaseError, Diagnostic, Failure
from headrace.core.nodes import Code, GenericTest, Member, Model, Node
from headrace.core.resources import UnitTest
from headrace.core.results import Result, Timing
from headrace.core.values import plural
from headrace.run.guards import check_before_building
from headrace.run.query_comment import query_comment
from headrace.run.screens import Screens

_QUOTED_LINE = re.compile(r"^(LINE \d+: )(.*)\n( *)(?=\^)", re.M)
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


def _place(runtime: Runtime, member: Member) -> tuple[str, tuple[str, ...]]:
    """A member's file and, for one entry among many in a property file, the words that find it."""
    file = runtime.manifest.file_of(member)
    if isinstance(member, GenericTest):
        tested = (member.file_key_name or "").partition(".")[2]
        return file, (tested, member.column_name or "", member.test_metadata.name)
    return file, (member.name,) if file.endswith((".yml", ".yaml")) else ()


def failed(runtime: Runtime, member: Member, failure: Failure) -> Result:
    file, near = _place(runtime, member)
    diagnostic = failure.at(file, *near).diagnostic
    if isinstance(failure, DatabaseError) and diagnostic.file == file and not near:
        _point_at_source(diagnostic)
    if path := getattr(member, "compiled_path", None):
        diagnostic.trail += (f"compiled code at {path}",)
    message = f"{diagnostic.code} in {member.resource_type} {member.name}: {diagnostic.message}"
    return Result(member, "error", message, diagnostic=diagnostic)


def _point_at_source(diagnostic: Diagnostic) -> None:
    """A database numbers the lines of its statement; the user needs the line of the file."""
    if quoted := _QUOTED_LINE.search(diagnostic.message):
        number, text, indent = quoted.groups()
        marked = len(indent) - len(number)
        word = re.match(r"[\w.]*", text[max(marked, 0) :])
        diagnostic.near = (text.strip(" ."), word.group() if word else "")
        caret = " " * max(marked, 0) + quoted.string[quoted.end() :]
        diagnostic.message = f"{quoted.string[: quoted.start()].rstrip()}\n{text}\n{caret}"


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
    result.diagnostic = Diagnostic(result.message, "Failure", trail=tuple(trail))
    result.diagnostic.file, result.diagnostic.near = _place(runner.runtime, test)
    return result
