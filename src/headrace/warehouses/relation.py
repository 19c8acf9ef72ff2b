"""The Relation that ref(), source() and `this` give to templates."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Self

from headrace.core.errors import CompileError

_PARTS = ("database", "schema", "identifier")
EPHEMERAL_PREFIX = "__dbt__cte__"


def quote(name: object) -> str:
    return '"' + str(name).replace('"', '""') + '"'


def bare(name: str) -> str:
    """A column's name as a project wrote it, in the form by which names are compared."""
    return name.strip('"`').lower()


def literal(value: object) -> str:
    return "'" + str(value).replace("'", "''") + "'"


class Policy(NamedTuple):
    database: bool = True
    schema: bool = True
    identifier: bool = True

    def get_part(self, key: str) -> bool:
        return bool(getattr(self, key))

    def merged(self, changes: Any) -> "Policy":
        if isinstance(changes, Policy):
            return changes
        given = {k: v for k, v in (changes or {}).items() if k in _PARTS and v is not None}
        return self._replace(**given) if given else self


class Path(NamedTuple):
    database: str | None
    schema: str | None
    identifier: str | None


_ALL = Policy()


class Relation:
    """Immutable by convention: every method that changes something returns a copy."""

    Table, View, CTE = "table", "view", "cte"
    MaterializedView, External = "materialized_view", "external"

    # Whether a subquery must be given a name.
    require_alias = False

    def __init__(
        self,
        database: str | None,
        schema: str | None,
        identifier: str | None,
        type: str | None = None,
        quote_policy: Policy = _ALL,
        include_policy: Policy = _ALL,
    ) -> None:
        self.database = database
        self.schema = schema
        self.identifier = identifier
        self.type = type
        self.quote_policy = quote_policy
        self.include_policy = include_policy
        # Text that stands in for the name, such as a file to read.
        self.external: str | None = None
        # What follows `select * from name` when the relation is read in part.
        self.restriction = ""

    @classmethod
    def create(
        cls,
        database: str | None = None,
        schema: str | None = None,
        identifier: str | None = None,
        type: str | None = None,
        **options: Any,
    ) -> Self:
        parts = [None if not part else str(part) for part in (database, schema, identifier)]
        return cls(parts[0], parts[1], parts[2], type).incorporate(**options)

    @classmethod
    def create_from(cls, quoting: Any, relation_config: Any, **options: Any) -> Self:
        node = relation_config
        return cls.create(node.database, node.schema, node.identifier, **options)

    @staticmethod
    def add_ephemeral_prefix(name: str) -> str:
        return EPHEMERAL_PREFIX + name

    @classmethod
    def get_default_quote_policy(cls) -> Policy:
        return _ALL

    get_default_include_policy = get_default_quote_policy

    def replace(self, **changes: Any) -> Self:
        copy = object.__new__(type(self))
        copy.__dict__ = self.__dict__ | changes
        return copy

    def incorporate(self, **changes: Any) -> Self:
        copy = self.replace(**{k: v for k, v in changes.get("path", {}).items() if k in _PARTS})
        copy.type = changes.get("type", self.type)
        copy.quote_policy = self.quote_policy.merged(changes.get("quote_policy"))
        copy.include_policy = self.include_policy.merged(changes.get("include_policy"))
        return copy

    def replace_path(self, **parts: str | None) -> Self:
        return self.incorporate(path=parts)

    def include(
        self, database: bool | None = None, schema: bool | None = None, identifier: Any = None
    ) -> Self:
        changes = {"database": database, "schema": schema, "identifier": identifier}
        return self.replace(include_policy=self.include_policy.merged(changes))

    def quote(
        self, database: bool | None = None, schema: bool | None = None, identifier: Any = None
    ) -> Self:
        changes = {"database": database, "schema": schema, "identifier": identifier}
        return self.replace(quote_policy=self.quote_policy.merged(changes))

    def without_identifier(self) -> Self:
        return self.include(identifier=False).replace(identifier=None)

    def information_schema(self, view_name: str | None = None) -> Self:
        policy = Policy(self.quote_policy.database, False, False)
        return type(self)(self.database, "INFORMATION_SCHEMA", view_name, "view", policy)

    information_schema_only = information_schema

    def matches(
        self, database: str | None = None, schema: str | None = None, identifier: str | None = None
    ) -> bool:
        wanted = (database, schema, identifier)
        if wanted == (None, None, None):
            raise CompileError("matches() needs a database, a schema or an identifier.")
        pairs = zip(wanted, self.key, strict=True)
        return all(part is None or part.lower() == own.lower() for part, own in pairs)

    def quoted(self, identifier: str) -> str:
        return quote(identifier)

    def render(self) -> str:
        if self.external:
            return self.external
        parts = (self.database, self.schema, self.identifier)
        return ".".join(
            [
                self.quoted(part) if quoted else part
                for part, quoted, included in zip(
                    parts, self.quote_policy, self.include_policy, strict=True
                )
                if included and part is not None
            ]
        )

    def __str__(self) -> str:
        name = self.render()
        if not self.restriction:
            return name
        alias = f" {quote(f'_dbt_subq_{self.identifier}')}" if self.require_alias else ""
        return f"(select * from {name} {self.restriction}){alias}"

    render_limited = __str__

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.render()}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Relation) and self.__dict__ == other.__dict__

    def __hash__(self) -> int:
        return hash(self.render())

    @property
    def key(self) -> tuple[str, str, str]:
        """The name as a warehouse that ignores letter case sees it."""
        return (
            (self.database or "").lower(),
            (self.schema or "").lower(),
            (self.identifier or "").lower(),
        )

    @property
    def name(self) -> str | None:
        return self.identifier

    table = name

    @property
    def path(self) -> Path:
        return Path(self.database, self.schema, self.identifier)

    @property
    def is_table(self) -> bool:
        return self.type == "table"

    @property
    def is_view(self) -> bool:
        return self.type == "view"

    @property
    def is_cte(self) -> bool:
        return self.type == "cte"

    @property
    def is_materialized_view(self) -> bool:
        return self.type == "materialized_view"

    @property
    def can_be_renamed(self) -> bool:
        return self.type in ("table", "view")

    can_be_replaced = can_be_renamed

    # dbt's Relation passes for a mapping, and dbt_utils recognises one by its `metadata`.

    @property
    def metadata(self) -> dict[str, str]:
        return {"type": type(self).__name__}

    def get(self, key: str, default: Any = None) -> Any:
        return default if key.startswith("_") else getattr(self, key, default)

    def to_dict(self, omit_none: bool = False) -> dict[str, Any]:
        return {
            "path": self.path._asdict(),
            "type": self.type,
            "include_policy": self.include_policy._asdict(),
            "quote_policy": self.quote_policy._asdict(),
        }

    def __iter__(self) -> Iterator[str]:
        return iter(self.to_dict())

    def __len__(self) -> int:
        return len(self.to_dict())


Mapping.register(Relation)


class RelationMaker:
    """`api.Relation`: the class, except that create() follows the project's quoting."""

    def __init__(self, kind: type[Relation], quoting: Policy) -> None:
        self._kind = kind
        self._quoting = quoting

    def create(self, *args: Any, quote_policy: Any = None, **options: Any) -> Relation:
        return self._kind.create(*args, quote_policy=self._quoting.merged(quote_policy), **options)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._kind, name)
