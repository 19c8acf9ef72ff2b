"""Read the artifacts of an earlier run, whether Headrace or dbt wrote them."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from functools import cached_property
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from headrace.core.errors import Failure
from headrace.core.manifest import REFERABLE
from headrace.core.nodes import Checksum, Constraint, Contract, ModelConstraint, Node, Version

T = TypeVar("T")


class SavedColumn(Struct):
    description: str | None = ""
    data_type: str | None = None
    constraints: list[Constraint] = []
    tags: list[str] = []
    meta: dict[str, Any] = {}


class SavedMember(Struct):
    """The fields of any kind of member that a comparison needs. Others are ignored."""

    name: str
    resource_type: str
    package_name: str = ""
    original_file_path: str = ""
    fqn: list[str] = []
    config: dict[str, Any] = {}
    unrendered_config: dict[str, Any] = {}
    description: str | None = ""
    database: str | None = None
    schema: str | None = None
    alias: str = ""
    raw_code: str | None = ""
    depends_on: dict[str, Any] = {}
    checksum: Checksum | str | None = None
    columns: dict[str, SavedColumn] = {}
    contract: Contract | None = None
    constraints: list[ModelConstraint] = []
    access: str | None = None
    version: Version | None = None
    latest_version: Version | None = None
    deprecation_date: str | None = None


class _Metadata(Struct):
    dbt_schema_version: str
    env: dict[str, str] = {}
    invocation_started_at: datetime | None = None


class _Macro(Struct):
    name: str
    package_name: str
    macro_sql: str


class SavedManifest(Struct):
    """Members other than nodes are few and of many shapes, so they stay plain data."""

    metadata: _Metadata
    nodes: dict[str, SavedMember]
    macros: dict[str, _Macro] = {}
    sources: dict[str, dict[str, Any]] = {}
    exposures: dict[str, dict[str, Any]] = {}
    unit_tests: dict[str, dict[str, Any]] = {}
    metrics: dict[str, dict[str, Any]] = {}
    semantic_models: dict[str, dict[str, Any]] = {}
    saved_queries: dict[str, dict[str, Any]] = {}
    functions: dict[str, dict[str, Any]] = {}


class _WholeColumn(SavedColumn):
    name: str = ""
    quote: bool | None = None
    config: dict[str, Any] = {}
    granularity: str | None = None


class WholeMember(SavedMember):
    """With the fields that compiling needs, which a comparison does not pay to decode."""

    language: str = "sql"
    tags: list[str] = []
    meta: dict[str, Any] = {}
    columns: dict[str, _WholeColumn] = {}  # type: ignore[assignment]


class WholeManifest(SavedManifest):
    nodes: dict[str, WholeMember]  # type: ignore[assignment]


class SavedResult(Struct):
    unique_id: str
    status: str
    execution_time: float = 0.0
    adapter_response: dict[str, Any] = {}
    max_loaded_at: datetime | None = None
    batch_results: dict[str, list[tuple[datetime, datetime]]] | None = None


class SavedResults(Struct):
    metadata: _Metadata
    results: list[SavedResult]
    args: dict[str, Any] = {}


class Saved:
    """A folder of artifacts. Each file is read when it is first needed."""

    def __init__(
        self, folder: str, reading: Callable[[], AbstractContextManager[None]] = nullcontext
    ) -> None:
        self.folder = folder
        self._reading = reading

    @cached_property
    def manifest(self) -> SavedManifest:
        return self._read("manifest.json", SavedManifest)

    @cached_property
    def whole_manifest(self) -> WholeManifest:
        """Serves as `manifest` too, so that the file is decoded once."""
        self.manifest = whole = self._read("manifest.json", WholeManifest)
        return whole

    @cached_property
    def run_results(self) -> SavedResults:
        return self._read("run_results.json", SavedResults)

    @cached_property
    def sources(self) -> SavedResults:
        return self._read("sources.json", SavedResults)

    def relations(self) -> dict[str, Node]:
        """Enough of each model, seed and snapshot to name its relation."""
        return {
            key: Node(
                name=old.name,
                resource_type=old.resource_type,
                package_name=old.package_name,
                path="",
                original_file_path=old.original_file_path,
                unique_id=key,
                fqn=old.fqn,
                config=old.config,
                database=old.database,
                schema=old.schema or "",
                alias=old.alias,
            )
            for key, old in self.manifest.nodes.items()
            if old.resource_type in REFERABLE and old.config.get("materialized") != "ephemeral"
        }

    def _read(self, name: str, kind: type[T]) -> T:
        path = os.path.join(self.folder, name)
        try:
            with open(path, "rb", buffering=0) as file, self._reading():
                return msgspec.json.decode(file.readall(), type=kind)
        except OSError as error:
            raise Failure(f"Cannot read the saved state {path}: {error.strerror}.") from None
        except (msgspec.DecodeError, RecursionError) as error:
            raise Failure(
                f"The saved state {path} is damaged or is not a dbt artifact: {error}",
                hint="If it was downloaded, download it again.",
            ) from None
