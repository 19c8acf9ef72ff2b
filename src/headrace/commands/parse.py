"""Parse the project and write its manifest."""

from headrace.commands.session import open_session
from headrace.core.invocation import Invocation
from headrace.core.results import Outcome


def run(invocation: Invocation) -> Outcome:
    with open_session(invocation):
        return Outcome()
