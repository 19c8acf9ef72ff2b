"""What the manifest holds beside `nodes`."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct, field

from headrace.core.nodes import (
    ColumnInfo,
    Config,
    DependsOn,
    MacrosUsed,
    Member,
    Ref,
    Resource,
    Version,
)


class Source(Member, kw_only=True):
    resource_type: str = "source"
    database: str | None
    schema: str
    source_name: str
    source_description: str = ""
    loader: str = ""
    identifier: str
    quoting: dict[str, bool | None] = {}
    loaded_at_field: str | None = None
    loaded_at_query: str | None = None
    freshness: Config | None = None
    external: Config | None = None
    columns: dict[str, ColumnInfo] = {}
    meta: Config = {}
    source_meta: Config = {}
    tags: list[str] = []
    patch_path: str | None = None
    unrendered_config: Config = {}
    relation_name: str | None = None
    unrendered_database: str | None = None
    unrendered_schema: str | None = None
    doc_blocks: list[str] = []

    @property
    def all_tags(self) -> Sequence[str]:
        return self.tags

    @property
    def label_in_logs(self) -> str:
        return f"{self.source_name}.{self.name}"


class Exposure(Member, kw_only=True):
    resource_type: str = "exposure"
    type: str
    owner: Config
    label: str | None = None
    maturity: str | None = None
    meta: Config = {}
    tags: list[str] = []
    unrendered_config: Config = {}
    url: str | None = None
    depends_on: DependsOn = field(default_factory=DependsOn)
    refs: list[Ref] = []
    sources: list[tuple[str, str]] = []
    metrics: list[list[str]] = []

    @property
    def parents(self) -> Sequence[str]:
        return self.depends_on.nodes


class Fixture(Struct, kw_only=True):
    rows: Any = None
    format: str = "dict"
    fixture: str | None = None


class Given(Fixture, kw_only=True):
    input: str


class UnitTest(Member, kw_only=True):
    resource_type: str = "unit_test"
    model: str
    given: list[Given]
    expect: Fixture
    overrides: Config | None = None
    depends_on: DependsOn = field(default_factory=DependsOn)
    checksum: str | None = None
    schema: str | None = None
    versions: Config | None = None
    version: Version | None = None

    @property
    def parents(self) -> Sequence[str]:
        return self.depends_on.nodes


class Group(Resource, kw_only=True):
    resource_type: str = "group"
    owner: Config
    description: str | None = None
    config: Config = {}


class Doc(Resource, kw_only=True):
    resource_type: str = "doc"
    block_contents: str


class Macro(Resource, kw_only=True):
    resource_type: str = "macro"
    macro_sql: str
    depends_on: MacrosUsed = field(default_factory=MacrosUsed)
    description: str = ""
    meta: Config = {}
    docs: Config = field(default_factory=lambda: {"show": True, "node_color": None})
    patch_path: str | None = None
    arguments: list[Config] = []
    created_at: float = 0.0
    supported_languages: list[str] | None = None
