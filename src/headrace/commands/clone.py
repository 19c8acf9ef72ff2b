"""Make a saved state's relations available in this target, as views of them."""

from collections.abc import Collection

from headrace.builtin.materializations.steps import replace
from headrace.commands.build import conclude
from headrace.commands.session import Session, open_session
from headrace.compile.scope import RunScope
from headrace.core.errors import Refusal
from headrace.core.invocation import Invocation
from headrace.core.manifest import REFERABLE
from headrace.core.nodes import Member, Node
from headrace.core.results import Outcome, Result
from headrace.run.execution import execute
from headrace.run.runner import Runner


def run(invocation: Invocation) -> Outcome:
    with open_session(invocation, connects=True) as session:
        return run_in(session)


def run_in(session: Session, only: Collection[str] | None = None) -> Outcome:
    session.load_deferred()
    selected = session.select_work(session.resource_types(REFERABLE, REFERABLE), only)
    work = {k: m for k, m in selected.items() if isinstance(m, Node) and not m.is_ephemeral}
    return conclude(session, *execute(session.runtime, dict(work), _clone, writes=True))


def _clone(runner: Runner, node: Member) -> Result:
    assert isinstance(node, Node)
    scope = RunScope(runner.runtime, node)
    original, this = scope.lookup("defer_relation"), scope.relation
    if original is None:
        return Result(node, "success", "No-op: it is not in the saved state")
    if scope.connection.find(this) and not scope.invocation.flags.full_refresh:
        return Result(node, "success", "No-op: it exists already")
    if str(original).lower() == str(this).lower():
        raise Refusal(f"{this} is the saved state's own relation, so it cannot be cloned over.")
    if scope.host:
        scope.host.clone(scope)
    else:
        replace(scope, this.replace(type="view"), f"select * from {original}")
    scope.connection.commit()
    return Result(node, "success", "OK")
