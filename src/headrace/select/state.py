"""What has changed since a saved manifest: the `state:` selectors."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import msgspec

from headrace.artifacts.saved import SavedManifest, SavedMember
from headrace.context.runtime import Runtime
from headrace.core.errors import Diagnostic
from headrace.core.nodes import Checksum, GenericTest, Member, Model, Node, Seed
from headrace.select.contracts import check_contracts, contract_shape
from headrace.select.usage import Usage

_RELATION_KEYS = ("database", "schema", "alias")
_NOT_COMPARED = frozenset({*_RELATION_KEYS, "tags", "group"})
# For members that are not nodes: the fields that do not count as a change.
_INCIDENTAL = frozenset(
    {
        *("created_at", "path", "original_file_path", "patch_path", "config", "unrendered_config"),
        *("meta", "tags", "refs", "sources", "metrics", "doc_blocks", "checksum", "depends_on"),
    }
)
_SOURCE_FIELDS = ("fqn", "identifier", "quoting", "freshness", "loaded_at_field", "external")


class Comparison:
    def __init__(self, runtime: Runtime, saved: SavedManifest) -> None:
        self._runtime = runtime
        self._saved = saved
        self._contracts_checked = False

    @cached_property
    def _usage(self) -> Usage:
        return Usage(self._runtime, self._saved)

    def check_contracts(self) -> None:
        if not self._contracts_checked:
            self._contracts_checked = True
            check_contracts(self._runtime, self._saved)

    def tests(self) -> dict[str, Callable[[Member], object]]:
        def of_nodes(differs: Callable[[SavedMember, Node], object]) -> Callable[[Member], object]:
            def test(member: Member) -> object:
                old = self._old(member)
                return old is None or (isinstance(member, Node) and differs(old, member))

            return test

        return {
            "new": lambda member: self._old(member) is None,
            "old": lambda member: self._old(member) is not None,
            "modified": self._modified,
            "unmodified": lambda member: not self._modified(member),
            "modified.body": of_nodes(self._body),
            "modified.configs": lambda m: (old := self._old(m)) is None or _config(old, m),
            "modified.relation": lambda m: (old := self._old(m)) is None or _relation(old, m),
            "modified.persisted_descriptions": of_nodes(_descriptions),
            "modified.contract": of_nodes(self._contract),
            "modified.macros": lambda member: self._usage.uses_changed_macro(member),
            "modified.vars": lambda member: self._usage.uses_changed_var(member),
        }

    def _old(self, member: Member) -> Any:
        if isinstance(member, Node) and member.resource_type != "function":
            return self._saved.nodes.get(member.unique_id)
        section = member.resource_type.replace("query", "querie") + "s"
        return getattr(self._saved, section).get(member.unique_id)

    def _modified(self, member: Member) -> object:
        old = self._old(member)
        if old is None or _config(old, member):
            return True
        if isinstance(old, dict):
            changed = _relation(old, member) or _fields_differ(old, member)
        elif isinstance(member, GenericTest) or not isinstance(member, Node):
            changed = old.fqn != member.fqn
        else:
            changed = old.fqn != member.fqn or any(
                differs(old, member)
                for differs in (self._body, _relation, _descriptions, self._contract, _interface)
            )
        return (
            changed
            or self._usage.uses_changed_macro(member)
            or self._usage.uses_changed_var(member)
        )

    def _contract(self, old: SavedMember, new: Node) -> bool:
        types = self._runtime.dialect.types
        return isinstance(new, Model) and contract_shape(old, types) != contract_shape(new, types)

    def _body(self, old: SavedMember, new: Node) -> bool:
        if not isinstance(new, Seed):
            return not isinstance(new, GenericTest) and _lines(old.raw_code) != _lines(new.raw_code)
        if isinstance(old.checksum, Checksum) and old.checksum.name == "path":
            message = (
                f"dbt saved no checksum for the large seed '{new.name}', so a change goes unseen."
            )
            self._runtime.invocation.warn(Diagnostic(message, "SeedExceedsLimitSamePath"))
            return False
        return old.checksum != new.checksum


def _lines(text: str | None) -> str:
    return (text or "").replace("\r\n", "\n").lstrip("\ufeff").strip()


def _configs(old: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    if isinstance(old, dict):
        return old.get("config") or {}, old.get("unrendered_config") or {}
    return old.config, old.unrendered_config


def changed_keys(old: Any, new: Member) -> set[str]:
    """Config keys that differ both as written and as rendered.

    A value that differs only when rendered follows the target. One that differs only as written
    has no effect, and engines spell the written form differently.
    """
    rendered, written = _configs(old)
    now = getattr(new, "unrendered_config", {})
    if written == now:
        return set()
    keys = {key for key in written.keys() | now.keys() if written.get(key) != now.get(key)}
    keys = {key.replace("_hook", "-hook") for key in keys}
    return {key for key in keys if _normal(rendered.get(key)) != _normal(new.config.get(key))}


def _normal(value: Any) -> Any:
    """Engines differ in whether they store empty values."""
    if isinstance(value, dict):
        kept = {k: v for k, v in ((k, _normal(v)) for k, v in value.items()) if v is not None}
        return kept or None
    if isinstance(value, list):
        return list(map(_normal, value)) or None
    return None if value == "" else value


def _config(old: Any, new: Member) -> bool:
    return not _NOT_COMPARED.issuperset(changed_keys(old, new))


def _relation(old: Any, new: Member) -> bool:
    if new.resource_type == "source":
        return any(
            old.get(key) != getattr(new, key)
            and old.get(f"unrendered_{key}") != getattr(new, f"unrendered_{key}")
            for key in ("database", "schema")
        ) or bool(old.get("identifier") != getattr(new, "identifier"))  # noqa: B009
    return not changed_keys(old, new).isdisjoint(_RELATION_KEYS)


def _fields_differ(old: dict[str, Any], new: Member) -> bool:
    now = msgspec.to_builtins(new)
    if new.resource_type == "source":
        return any(_normal(old.get(key)) != _normal(now[key]) for key in _SOURCE_FIELDS)
    keys = now.keys() - _INCIDENTAL - {"schema", "database", "relation_name"}
    if new.resource_type == "unit_test":
        # The checksum covers the rows, which dbt stores in another order.
        keys = keys - {"description", "given", "expect"} | {"checksum"}
    return set(old.get("depends_on", {}).get("nodes", ())) != set(new.parents) or any(
        _normal(old.get(key)) != _normal(now[key]) for key in keys
    )


def _descriptions(old: SavedMember, new: Node) -> bool:
    persisted = new.config.get("persist_docs") or {}
    if persisted.get("relation") and old.description != new.description:
        return True
    return bool(persisted.get("columns")) and (
        {name: column.description for name, column in old.columns.items()}
        != {name: column.description for name, column in new.columns.items()}
    )


def _interface(old: SavedMember, new: Node) -> bool:
    return isinstance(new, Model) and (
        (old.latest_version, old.access, old.deprecation_date)
        != (new.latest_version, new.access, new.deprecation_date)
    )
