"""What the commands share: a parsed project, its saved state, its selection and its artifacts."""

import os
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property

from headrace.artifacts.manifest import write_manifest
from headrace.artifacts.saved import Saved
from headrace.bridge import attach
from headrace.core.errors import Diagnostic, UsageError, suggestion
from headrace.core.invocation import Invocation
from headrace.core.nodes import Member, Node
from headrace.core.values import plural
from headrace.parse.loader import Loader
from headrace.project.workspace import load_workspace
from headrace.select.methods import RESOURCE_TYPES
from headrace.select.selector import Selector


class Session:
    def __init__(self, invocation: Invocation, loader: Loader, connects: bool = False) -> None:
        self.invocation = invocation
        self.flags = invocation.flags
        self.loader = loader
        self.runtime = loader.load(connects)
        attach(self.runtime)
        self.manifest = self.runtime.manifest
        self._selector = Selector(self.runtime, lambda: self.state)

    @cached_property
    def state(self) -> Saved:
        if self.flags.base:
            from headrace.commands.base_state import saved_at

            return saved_at(self, self.flags.base)
        if not self.flags.state:
            raise UsageError(
                "This needs saved state to compare with.",
                hint="Give --state FOLDER or --base GIT_REF.",
            )
        return self.saved(self.flags.state)

    def saved(self, folder: str) -> Saved:
        return Saved(os.path.join(self.invocation.root, folder), self.invocation.building_to_last)

    def load_deferred(self) -> None:
        flags = self.flags
        if flags.base and not flags.defer_state:
            message = "--base names relations as this target does, so deferring to it finds none."
            hint = "Give --defer-state the artifacts of the target that has them."
            self.invocation.warn(Diagnostic(message, "NothingToDeferTo", hint=hint))
        saved = self.saved(flags.defer_state) if flags.defer_state else self.state
        self.runtime.deferred = saved.relations()

    def resource_types(self, default: Collection[str], allowed: Collection[str]) -> set[str]:
        named = {"default": default, "all": allowed}
        for name in (*self.flags.resource_types, *self.flags.exclude_resource_types):
            if name not in named and name not in RESOURCE_TYPES:
                raise UsageError(
                    f"'{name}' is not one of {', '.join(RESOURCE_TYPES)}.",
                    hint=suggestion(name, RESOURCE_TYPES),
                )
        wanted, unwanted = (
            {kind for name in names for kind in named.get(name, [name])}
            for names in (
                self.flags.resource_types or ["default"],
                self.flags.exclude_resource_types,
            )
        )
        return wanted.intersection(allowed) - unwanted

    def matching(self, words: list[str]) -> set[str]:
        return self._selector.matching(words)

    def select(self, kinds: Collection[str]) -> dict[str, Member]:
        members = self.manifest.members
        keys = sorted(self._selector.select())
        return {key: members[key] for key in keys if members[key].resource_type in kinds}

    def select_work(
        self, kinds: Collection[str], only: Collection[str] | None = None
    ) -> dict[str, Member]:
        """The selection for a command that runs it. `only` stands in for the flags, on a retry."""
        members = self.manifest.members
        found = (
            self.select(kinds) if only is None else {k: members[k] for k in only if k in members}
        )
        work = {key: member for key, member in found.items() if not _is_empty(member)}
        self.runtime.selected = set(work)
        if self.flags.defer:
            self.load_deferred()
        if only is None and all(member.resource_type == "exposure" for member in work.values()):
            self._explain_idleness(work)
        return work

    def _explain_idleness(self, work: dict[str, Member]) -> None:
        self._selector.refuse_unknown_names()
        words = self.flags.selected_words
        leads = ("exposure:", "maturity:", "exposure_type:", "owner:")
        if bare := [word.rstrip("+") for word in words if word.startswith(leads)]:
            message = "The selection holds nothing to build: nothing lies below an exposure."
            hint = f"To build what it reads, select +{bare[0]}"
            self.invocation.warn(Diagnostic(message, "NothingToDo", hint=hint))
        elif not work:
            self.invocation.warn(
                Diagnostic("Nothing is selected, so there is nothing to do.", "NothingToDo")
            )

    def announce(self) -> None:
        counts = Counter(member.resource_type for member in self.manifest.members.values())
        listed = ", ".join(plural(count, kind.replace("_", " ")) for kind, count in counts.items())
        self.invocation.emit("FoundStats", "info", f"Found {listed or 'no nodes'}")


def _is_empty(member: Member) -> bool:
    return (
        isinstance(member, Node) and member.resource_type != "seed" and not member.raw_code.strip()
    )


@contextmanager
def open_session(invocation: Invocation, connects: bool = False) -> Iterator[Session]:
    """Parse the project. On the way out, save the cache and, if all went well, the manifest."""
    loader = Loader(load_workspace(invocation))
    try:
        session = Session(invocation, loader, connects)
        session.announce()
        yield session
        with session.runtime.closing():
            write_manifest(session.runtime)
    finally:
        loader.cache.save()
        loader.runtime.close()
