"""From a member's failure to its result, pointing at the project's own files."""

import re

from headrace.context.runtime import Runtime
from headrace.core.errors import DatabaseError, Diagnostic, Failure
from headrace.core.nodes import GenericTest, Member
from headrace.core.results import Result

_QUOTED_LINE = re.compile(r"^(LINE \d+: )(.*)\n( *)(?=\^)", re.M)
_QUOTED_NAME = re.compile(r'column(?: named)? "(\w+)"', re.I)
_MISSING_TABLE = re.compile(
    r"(?:^|: )(?:table|relation|object) (.*) (?:does not exist|was not found)", re.I
)


def place_of(runtime: Runtime, member: Member) -> tuple[str, tuple[str, ...]]:
    """A member's file and, for one entry among many in a property file, the words that find it."""
    file = runtime.manifest.file_of(member)
    if isinstance(member, GenericTest):
        tested = (member.file_key_name or "").partition(".")[2]
        return file, (tested, member.column_name or "", member.test_metadata.name)
    return file, (member.name,) if file.endswith((".yml", ".yaml")) else ()


def failed(runtime: Runtime, member: Member, failure: Failure) -> Result:
    file, near = place_of(runtime, member)
    diagnostic = failure.at(file, *near).diagnostic
    if isinstance(failure, DatabaseError) and diagnostic.file == file:
        if not near:
            _point_at_source(diagnostic)
        _explain_unbuilt_parent(runtime, member, diagnostic)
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
    elif not diagnostic.near and (named := _QUOTED_NAME.search(diagnostic.message)):
        diagnostic.near = (named[1],)


def _explain_unbuilt_parent(runtime: Runtime, member: Member, diagnostic: Diagnostic) -> None:
    if not (missing := _MISSING_TABLE.search(diagnostic.message.partition("\n")[0])):
        return
    manifest, words = runtime.manifest, set(re.findall(r"\w+", missing[1].lower()))
    for key in sorted(manifest.graph.ancestors(member.parents) | set(member.parents)):
        parent = manifest.nodes.get(key)
        if parent and parent.relation_name and parent.alias.lower() in words:
            # The database's own guess is among tables that have nothing to do with the project.
            diagnostic.message = diagnostic.message.partition("\n")[0]
            if not isinstance(member, GenericTest):
                diagnostic.near = (parent.name,)
            diagnostic.hint = (
                f"The {parent.resource_type} '{parent.label_in_logs}' is not built in this target. "
                f"Run `headrace build -s +{parent.label_in_logs}`."
            )
            return
