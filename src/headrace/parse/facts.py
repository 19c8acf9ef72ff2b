"""All that one file says. Facts never depend on how files link to one another."""

from typing import Any

from msgspec import Struct

from headrace.core.errors import Diagnostic
from headrace.core.nodes import (
    Code,
    ColumnInfo,
    Config,
    Function,
    GenericTest,
    Model,
    ModelConstraint,
    Operation,
    Seed,
    Version,
)
from headrace.core.resources import Doc, Exposure, Group, Macro, Source, UnitTest
from headrace.core.semantics import Metric, SavedQuery, SemanticModel


class Patch(Struct, omit_defaults=True):
    """A property file's entry for a node that another file defines."""

    kind: str
    name: str
    # The file names that the node may have, best first.
    stems: list[str]
    path: str
    # Covers the fields that parsing the node's own file uses: name, versions and config.
    digest: str = ""
    config: Config = {}
    version: Version | None = None
    latest_version: Version | None = None
    description: str = ""
    doc_blocks: list[str] = []
    columns: dict[str, ColumnInfo] = {}
    constraints: list[ModelConstraint] = []
    deprecation_date: str | None = None
    time_spine: Config | None = None
    arguments: list[Config] = []
    returns: Config = {}


class Facts(Struct, omit_defaults=True):
    models: list[Model] = []
    seeds: list[Seed] = []
    # Snapshots, analyses and singular tests.
    code: list[Code] = []
    operations: list[Operation] = []
    generic_tests: list[GenericTest] = []
    sources: list[Source] = []
    exposures: list[Exposure] = []
    unit_tests: list[UnitTest] = []
    functions: list[Function] = []
    metrics: list[Metric] = []
    semantic_models: list[SemanticModel] = []
    saved_queries: list[SavedQuery] = []
    groups: list[Group] = []
    docs: list[Doc] = []
    macros: list[Macro] = []
    # For each macro, the names that its text calls.
    calls: list[list[str]] = []
    patches: list[Patch] = []
    # Source entries with `overrides:`, by "package:source".
    source_overrides: dict[str, Config] = {}
    fixture: Any = None
    # The line on which a macro's or node's text starts, by unique id, where that is not 1.
    lines: dict[str, int] = {}
    warnings: list[Diagnostic] = []
