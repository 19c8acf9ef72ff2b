"""Build a microbatch model one period at a time."""

from headrace.builtin.materializations.steps import alone_among_keyed
from headrace.compile.scope import RunScope
from headrace.compile.windows import Window, floor, moment, sample_window, shift
from headrace.context.runtime import Runtime
from headrace.core.errors import Failure, Refusal
from headrace.core.nodes import Node
from headrace.core.results import Result
from headrace.core.values import plural
from headrace.run.failures import failed
from headrace.run.runner import Runner


def _windows(scope: RunScope, continuing: bool) -> list[Window]:
    config, flags, now = scope.settings, scope.invocation.flags, scope.runtime.now
    size = config["batch_size"]
    start, end = flags.event_time_start, flags.event_time_end
    given = sample_window(flags.sample, now) if flags.sample else None
    last = given.end if given else moment(end) if end else now
    last = last if last == floor(last, size) else shift(last, size, 1)
    if given or start:
        first = floor(given.start if given else moment(start), size)
    elif continuing:
        first = max(
            shift(last, size, -1 - int(config["lookback"])), floor(moment(config["begin"]), size)
        )
    else:
        first = floor(moment(config["begin"]), size)
    windows = [Window(first, shift(first, size, 1))]
    while windows[-1].end < last:
        windows.append(Window(windows[-1].end, shift(windows[-1].end, size, 1)))
    return windows


class _BatchScope(RunScope):
    # Whether to leave the transaction open for the next batch.
    holds_transaction = False


def run_batches(runner: Runner, node: Node) -> Result:
    runtime = runner.runtime
    probe = RunScope(runtime, node)
    retried = runtime.failed_batches.get(node.unique_id)
    exists = probe.connection.find(probe.relation) is not None
    continuing = exists and bool(retried or probe.call("is_incremental"))
    retried = retried if exists else None
    windows = [Window(*span) for span in retried] if retried else _windows(probe, continuing)
    with alone_among_keyed(probe):
        done, failure = _run(runner, node, windows, continuing, together=not continuing)
        if failure and not exists and not done and not runtime.invocation.cancelled.is_set():
            # There is no old table to keep, so store the sound batches and leave the rest to retry.
            done, failure = _run(runner, node, windows, False, together=False)
    left = [window for window in windows if window not in done]
    result = Result(node, "success", plural(len(done), "batch"))
    if left:
        result = failed(runtime, node, failure or Refusal("The run was stopped."))
        # Only a partial success tells the next retry which periods are still owed.
        result.status = "partial success" if done or retried else "error"
    result.batch_results = {"successful": [(*w,) for w in done], "failed": [(*w,) for w in left]}
    return result


def _run(
    runner: Runner, node: Node, windows: list[Window], continuing: bool, together: bool
) -> tuple[list[Window], Failure | None]:
    """Give the periods that were stored, and the first failure.

    A table that is built afresh gets its batches `together`, in one transaction. Were it left with
    only its early periods, later runs would look back a few periods and never fill the gap.
    """
    runtime = runner.runtime
    done: list[Window] = []
    stored, first_failure = 0, None
    for window in windows:
        if runtime.invocation.cancelled.is_set():
            break
        scope = _scope(runtime, node, window, windows)
        scope.continuing = continuing
        scope.holds_transaction = together and window is not windows[-1]
        try:
            runner.materialize(runner.compile(node, scope))
        except Failure as failure:
            runtime.release()
            failure.diagnostic.trail += (f"in the batch {window.label(node.config['batch_size'])}",)
            first_failure = first_failure or failure
            if together or not continuing:
                break
        else:
            done.append(window)
            continuing = True
            if not (scope.holds_transaction and scope.connection.in_transaction):
                stored = len(done)
    runtime.release()
    return done[:stored], first_failure


def _scope(runtime: Runtime, node: Node, window: Window, windows: list[Window]) -> _BatchScope:
    scope = _BatchScope(runtime, node)
    scope.batch = window
    model = scope.lookup("model")
    model["batch"] = {
        "id": window.label(node.config["batch_size"]).replace("-", ""),
        "event_time_start": window.start,
        "event_time_end": window.end,
    }
    model["config"]["__dbt_internal_microbatch_event_time_start"] = window.start
    model["config"]["__dbt_internal_microbatch_event_time_end"] = window.end
    if window is not windows[0]:
        scope.values["pre_hooks"] = []
    if window is not windows[-1]:
        scope.values["post_hooks"] = []
    return scope
