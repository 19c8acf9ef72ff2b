"""The semantic layer's resources. Headrace places them in the graph; it does not query them."""

from collections.abc import Sequence

from msgspec import field

from headrace.core.nodes import Config, DependsOn, Member, Ref


class Semantic(Member, kw_only=True):
    label: str | None = None
    metadata: None = None
    group: str | None = None
    unrendered_config: Config = {}
    depends_on: DependsOn = field(default_factory=DependsOn)
    refs: list[Ref] = []

    @property
    def parents(self) -> Sequence[str]:
        return self.depends_on.nodes


class SemanticModel(Semantic, kw_only=True):
    model: str
    node_relation: Config | None = None
    defaults: Config | None = None
    entities: list[Config] = []
    measures: list[Config] = []
    dimensions: list[Config] = []
    primary_entity: str | None = None


class Metric(Semantic, kw_only=True):
    type: str
    type_params: Config
    filter: Config | None = None
    time_granularity: str | None = None
    meta: Config = {}
    tags: list[str] = []
    sources: list[tuple[str, str]] = []
    metrics: list[list[str]] = []


class SavedQuery(Semantic, kw_only=True):
    query_params: Config
    exports: list[Config] = []
    tags: list[str] = []

    @property
    def all_tags(self) -> Sequence[str]:
        return self.tags
