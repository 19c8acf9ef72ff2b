"""Parse the project and write its manifest."""

from headrace.commands.session import open_session
from headrace.core.invocation import Invocation
from headrace.core.results import Outcome


def run(invocation: Invocation) -> Outcome:
    invocation.manifest = None
    with open_session(invocation) as session:
        return Outcome(value=session.manifest)
