"""What all the scopes of one invocation share."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cached_property
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import msgspec

from headrace.context.macros import MacroTable
from headrace.core.background import Background
from headrace.core.errors import Failure
from headrace.core.manifest import Manifest
from headrace.core.nodes import Node
from headrace.core.resources import Source
from headrace.project.workspace import Workspace

if TYPE_CHECKING:
    from headrace.context.host import Host
    from headrace.warehouses.connection import Warehouse


class Runtime:
    def __init__(self, workspace: Workspace, macros: MacroTable) -> None:
        self.workspace = workspace
        self.invocation = workspace.invocation
        self.dialect = workspace.dialect
        self.macros = macros
        folders = {name: project.prefix for name, project in workspace.projects.items()}
        self.manifest = Manifest(workspace.root.name, folders)
        self.selected: set[str] = set()
        # With --defer: the saved state's version of each node.
        self.deferred: dict[str, Node] = {}
        # On a retry: the first attempt's clock, and the microbatch periods that it left.
        self.now = self.invocation.started_at
        self.failed_batches: dict[str, list[tuple[datetime, datetime]]] = {}
        # Set where the warehouse runs through a plugin.
        self.make_host: Callable[[Runtime, Warehouse], Host] | None = None
        self._host: Host | None = None
        self._warehouse: Warehouse | None = None
        self._opening: Background[Warehouse] | None = None
        self._graph: dict[str, Any] | None = None
        self._lock = threading.RLock()

    @property
    def warehouse(self) -> "Warehouse":
        if self._warehouse is None:
            with self._lock:
                if self._warehouse is None:
                    self._warehouse = self._open()
        return self._warehouse

    @property
    def host(self) -> "Host | None":
        """Asking loads the plugin, but does not yet connect."""
        return self._host if self.make_host and self.warehouse else None

    def start_opening(self) -> None:
        if self._opening:
            return
        self._opening = self.dialect.start_opening(self.workspace.profile.output, self.invocation)
        if self._opening:
            # Every run needs these, and loading them fills the wait.
            _ = self.workspace.templates.engine, self.macros.built_ins

    def _open(self) -> "Warehouse":
        profile = self.workspace.profile
        opening, self._opening = self._opening, None
        try:
            warehouse = (
                opening.result() if opening else self.dialect.open(profile.output, self.invocation)
            )
        except Failure as failure:
            if failure.diagnostic.near:
                failure.diagnostic.trail += (f"in the profile '{profile.name}'",)
                failure.at(profile.path, profile.name, f"{profile.target['name']}:")
            raise
        if self.make_host:
            self._host = self.make_host(self, warehouse)
        databases = {node.database for node in self.deferred.values() if node.database}
        if databases - {profile.target["database"]}:
            warehouse.reach(databases, profile.other_outputs(self.workspace.templates))
        return warehouse

    def release(self, commit: bool = False) -> None:
        """End whatever this thread has left open."""
        if self._warehouse is not None:
            self._warehouse.release(commit)

    def cancel(self) -> None:
        if self._warehouse is not None:
            self._warehouse.cancel()

    @contextmanager
    def closing(self) -> Iterator[None]:
        """Close the warehouse while the block runs. A database may have much to write out."""
        if self._warehouse is None or self.make_host:
            yield
            return
        closing = Background(self.close)
        try:
            yield
        finally:
            closing.result()

    def close(self) -> None:
        if self._opening:
            with suppress(Failure):  # Nothing came to need it.
                self._warehouse = self._opening.result()
            self._opening = None
        warehouse, self._warehouse = self._warehouse, None
        if warehouse is not None:
            warehouse.close()

    @property
    def graph(self) -> dict[str, Any]:
        """One mutable mapping for the whole run: packages keep their own state in it."""
        with self._lock:
            if self._graph is None:
                self._graph = msgspec.to_builtins(self.manifest.sections(), enc_hook=str)
            return self._graph

    @cached_property
    def sources_by_relation(self) -> dict[tuple[str, str, str], list[Source]]:
        found: dict[tuple[str, str, str], list[Source]] = {}
        for source in self.manifest.sources.values():
            relation = self.dialect.source_relation(source)
            if not relation.external:
                found.setdefault(relation.key, []).append(source)
        return found

    @cached_property
    def arguments(self) -> dict[str, Any]:
        flags = msgspec.structs.asdict(self.invocation.flags)
        flags["project_dir"] = self.workspace.root.root
        return {key: value for key, value in flags.items() if value is not None}

    @cached_property
    def config(self) -> SimpleNamespace:
        """The parts of dbt's runtime config that packages reach through `adapter.config`."""
        workspace, settings = self.workspace, self.workspace.root.settings
        declared = settings.vars
        return SimpleNamespace(
            **msgspec.structs.asdict(settings)
            | {
                "project_name": settings.name,
                "project_root": workspace.root.root,
                "target_path": workspace.target_path,
                "profile_name": workspace.profile.name,
                "target_name": workspace.target["name"],
                "threads": workspace.target["threads"],
                "credentials": workspace.target,
                "quoting": workspace.quoting._asdict(),
                "args": SimpleNamespace(**self.arguments),
                "cli_vars": self.invocation.flags.vars,
                "vars": SimpleNamespace(vars=declared, to_dict=lambda: declared),
                "dependencies": {
                    name: SimpleNamespace(project_name=name, version=project.settings.version)
                    for name, project in workspace.projects.items()
                },
            }
        )
