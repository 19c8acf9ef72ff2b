"""What the manifest's `nodes` holds. Field names and order are those of manifest v12."""

from collections.abc import Sequence
from typing import Any

from msgspec import UNSET, Struct, UnsetType, field, to_builtins

from headrace.core.values import plain

Version = str | int | float
Config = dict[str, Any]


class Checksum(Struct, frozen=True):
    name: str = "none"
    checksum: str = ""


class Ref(Struct, frozen=True):
    name: str
    package: str | None = None
    version: Version | None = None


class DependsOn(Struct):
    macros: list[str] = []
    nodes: list[str] = []


class MacrosUsed(Struct):
    macros: list[str] = []


class Contract(Struct):
    enforced: bool = False
    alias_types: bool = True
    checksum: str | None = None


class Constraint(Struct):
    type: str
    name: str | None = None
    expression: str | None = None
    warn_unenforced: bool = True
    warn_unsupported: bool = True
    to: str | None = None
    to_columns: list[str] = []


class ModelConstraint(Constraint):
    columns: list[str] = []


class ColumnInfo(Struct):
    name: str
    description: str = ""
    meta: Config = {}
    data_type: str | None = None
    constraints: list[Constraint] = []
    quote: bool | None = None
    config: Config = {}
    tags: list[str] = []
    granularity: str | None = None
    doc_blocks: list[str] = []
    # The project's own keys. Templates and artifacts see them beside the others.
    extra: Config | UnsetType = UNSET


class Resource(Struct, kw_only=True):
    name: str
    resource_type: str
    package_name: str
    path: str
    original_file_path: str
    unique_id: str

    def to_dict(self, omit_none: bool = False) -> dict[str, Any]:
        """For templates, which get these objects in `results` and in the naming macros."""
        fields = to_builtins(self, enc_hook=plain)
        for name, column in fields.get("columns", {}).items():
            if "extra" in column:
                fields["columns"][name] = column.pop("extra") | column
        return {key: value for key, value in fields.items() if value is not None or not omit_none}


class Member(Resource, kw_only=True):
    """A resource that is a vertex of the graph."""

    fqn: list[str]
    config: Config = {}
    description: str = ""
    created_at: float = 0.0

    @property
    def parents(self) -> Sequence[str]:
        return ()

    @property
    def all_tags(self) -> Sequence[str]:
        tags: list[str] = self.config.get("tags") or []
        return tags

    @property
    def enabled(self) -> bool:
        return bool(self.config.get("enabled", True))

    @property
    def label_in_logs(self) -> str:
        return self.name


class Node(Member, kw_only=True):
    database: str | None = None
    schema: str = ""
    alias: str = ""
    checksum: Checksum = Checksum()
    tags: list[str] = []
    columns: dict[str, ColumnInfo] = {}
    meta: Config = {}
    group: str | None = None
    docs: Config = {}
    patch_path: str | None = None
    build_path: str | None = None
    unrendered_config: Config = {}
    relation_name: str | None = None
    raw_code: str = ""
    doc_blocks: list[str] = []

    @property
    def all_tags(self) -> Sequence[str]:
        return self.tags

    @property
    def identifier(self) -> str:
        return self.alias

    @property
    def materialized(self) -> str:
        return str(self.config["materialized"])

    @property
    def is_ephemeral(self) -> bool:
        return bool(self.config["materialized"] == "ephemeral")


class Seed(Node, kw_only=True):
    resource_type: str = "seed"
    root_path: str | None = None
    depends_on: MacrosUsed = field(default_factory=MacrosUsed)


class Code(Node, kw_only=True):
    """A node that has a template. Analyses and singular tests need nothing more."""

    language: str = "sql"
    refs: list[Ref] = []
    sources: list[tuple[str, str]] = []
    metrics: list[list[str]] = []
    functions: list[list[str]] = []
    depends_on: DependsOn = field(default_factory=DependsOn)
    compiled_path: str | None = None
    compiled: bool = False
    compiled_code: str | None = None
    extra_ctes_injected: bool = False
    extra_ctes: list[dict[str, str]] = []
    contract: Contract = field(default_factory=Contract)

    @property
    def parents(self) -> Sequence[str]:
        return self.depends_on.nodes


class Model(Code, kw_only=True):
    resource_type: str = "model"
    access: str = "protected"
    constraints: list[ModelConstraint] = []
    version: Version | None = None
    latest_version: Version | None = None
    deprecation_date: str | None = None
    primary_key: list[str] = []
    time_spine: Config | None = None

    @property
    def is_latest_version(self) -> bool:
        return self.version is not None and str(self.version) == str(self.latest_version)

    @property
    def label_in_logs(self) -> str:
        return self.name if self.version is None else f"{self.name}.v{self.version}"


class Operation(Code, kw_only=True):
    resource_type: str = "operation"
    index: int | None = None


class Function(Code, kw_only=True):
    resource_type: str = "function"
    arguments: list[Config] = []
    returns: Config = {}


class TestMetadata(Struct):
    name: str
    kwargs: Config
    namespace: str | None = None


class GenericTest(Code, kw_only=True):
    resource_type: str = "test"
    column_name: str | None = None
    file_key_name: str | None = None
    attached_node: str | None = None
    test_metadata: TestMetadata


def version_order(version: Version) -> tuple[int, float, str]:
    """Versions compare as numbers where they can, and otherwise as text."""
    try:
        return (0, float(version), "")
    except ValueError:
        return (1, 0.0, str(version))
