"""Build a microbatch model one period at a time, each in its own transaction."""

from headrace.compile.scope import RunScope
from headrace.compile.windows import Window, floor, moment, sample_window, shift
from headrace.core.errors import Failure, Refusal
from headrace.core.nodes import Node
from headrace.core.results import Result
from headrace.core.values import plural
from headrace.run.runner import Runner, failed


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


def run_batches(runner: Runner, node: Node) -> Result:
    runtime = runner.runtime
    probe = RunScope(runtime, node)
    retried = runtime.failed_batches.get(node.unique_id)
    continuing = bool(retried or probe.call("is_incremental"))
    windows = [Window(*span) for span in retried] if retried else _windows(probe, continuing)
    done: list[Window] = []
    first_failure: Failure | None = None
    for window in windows:
        if runtime.invocation.cancelled.is_set() or (first_failure and not continuing):
            break
        scope = RunScope(runtime, node)
        scope.batch, scope.continuing = window, continuing
        label = window.label(node.config["batch_size"])
        model = scope.lookup("model")
        model["batch"] = {
            "id": label.replace("-", ""),
            "event_time_start": window.start,
            "event_time_end": window.end,
        }
        model["config"]["__dbt_internal_microbatch_event_time_start"] = window.start
        model["config"]["__dbt_internal_microbatch_event_time_end"] = window.end
        if window is not windows[0]:
            scope.values["pre_hooks"] = []
        if window is not windows[-1]:
            scope.values["post_hooks"] = []
        try:
            runner.materialize(runner.compile(node, scope))
        except Failure as failure:
            runtime.release()
            failure.diagnostic.trail += (f"in the batch {label}",)
            first_failure = first_failure or failure
        else:
            done.append(window)
            continuing = True
    left = [window for window in windows if window not in done]
    result = Result(node, "success", plural(len(done), "batch"))
    if left:
        result = failed(runtime, node, first_failure or Refusal("The run was stopped."))
        result.status = "partial success" if done else "error"
    result.batch_results = {"successful": [(*w,) for w in done], "failed": [(*w,) for w in left]}
    return result
