"""Run again what the last command left failed or skipped, with that command's flags."""

import os
from importlib import import_module

import msgspec

from headrace.artifacts.saved import Saved
from headrace.commands.build import KINDS
from headrace.commands.session import open_session
from headrace.core.errors import UsageError
from headrace.core.flags import Flags
from headrace.core.invocation import MASK, Invocation
from headrace.core.results import UNFINISHED, Outcome
from headrace.project.workspace import load_root_alone

_MODULES = dict.fromkeys(KINDS, "build") | {
    "compile": "compile",
    "generate": "compile",
    "clone": "clone",
    "run-operation": "run_operation",
}
_KEPT = frozenset(
    {
        *("which", "vars", "target", "profile", "threads", "full_refresh", "empty", "sample"),
        *("event_time_start", "event_time_end", "store_failures", "fail_fast", "macro", "args"),
        *("sql", "state", "defer", "defer_state", "favor_state", "select", "exclude"),
        *("warn_error", "warn_error_options", "profiles_dir"),
    }
)


def run(invocation: Invocation) -> Outcome:
    root, flags = load_root_alone(invocation)[1], invocation.flags
    folder = flags.state or flags.target_path or root.settings.target_path
    if not os.path.exists(os.path.join(root.root, folder, "run_results.json")):
        raise UsageError(f"There is no earlier run to retry: {folder} has no run_results.json.")
    previous = Saved(os.path.join(root.root, folder)).run_results
    earlier = {k: v for k, v in previous.args.items() if k in _KEPT and v is not None}
    if earlier.get("which") not in _MODULES:
        raise UsageError(f"The last command was '{earlier.get('which')}', which cannot be retried.")
    variables = earlier.get("vars", {}) | flags.vars
    if hidden := [name for name, value in variables.items() if value == MASK]:
        raise UsageError(f"The secret var {hidden[0]} was not saved. Give it again with --vars.")
    given = {k: v for k, v in invocation.options.items() if k not in ("which", "state")}
    try:
        invocation.flags = msgspec.convert(earlier | given | {"vars": variables}, Flags)
    except msgspec.ValidationError as error:
        raise UsageError(f"Cannot reuse the last command's flags: {error}") from None
    invocation.options = earlier | given
    unfinished = [result for result in previous.results if result.status in UNFINISHED]
    keys = [r.unique_id for r in unfinished if not r.unique_id.startswith("operation.")]
    if earlier["which"] == "run-operation" and not keys:
        invocation.info("The last operation succeeded, so there is nothing to retry.")
        return Outcome()
    with open_session(invocation, connects=True) as session:
        session.runtime.now = previous.metadata.invocation_started_at or session.runtime.now
        session.runtime.failed_batches = {
            result.unique_id: result.batch_results["failed"]
            for result in unfinished
            if result.batch_results and result.status == "partial success"
        }
        module = import_module(f"headrace.commands.{_MODULES[earlier['which']]}")
        outcome: Outcome = module.run_in(session, keys)
        return outcome
