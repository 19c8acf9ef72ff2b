"""The index: the little that the tree, the graph and selectors need of every node."""

from typing import Any

from msgspec import Struct

from headrace.core.manifest import Manifest
from headrace.core.nodes import Member, Model, Node, version_order
from headrace.core.resources import Exposure, Macro, Source
from headrace.core.results import FAILED
from headrace.core.values import as_list
from headrace.rules.conventions import properties_path
from headrace.site.columns import Columns
from headrace.site.history import History
from headrace.site.listing import Listing


class Entry(Struct, omit_defaults=True, rename="camel"):
    id: str
    kind: str
    name: str
    package: str
    file: str
    title: str | None = None
    patch: str | None = None
    fqn: list[str] = []
    parents: list[int] = []
    tags: list[str] = []
    owners: list[str] = []
    materialized: str | None = None
    # The database and schema of its relation.
    schema: list[str] = []
    group: str | None = None
    access: str | None = None
    standing: str | None = None
    type: str | None = None
    maturity: str | None = None
    status: str | None = None
    # The worse of its own status and its tests'.
    health: str | None = None
    has_columns: bool = False
    hidden: bool = False
    color: str | None = None


def entries(
    manifest: Manifest, listing: Listing, columns: Columns, history: History
) -> list[Entry]:
    owners = {group.name: group.owner for group in manifest.groups.values()}
    found = []
    for resource in listing.resources:
        key, docs = resource.unique_id, getattr(resource, "docs", None) or {}
        entry = Entry(
            key,
            resource.resource_type,
            resource.name,
            resource.package_name,
            resource.original_file_path,
            patch=properties_path(resource),
            hidden=docs.get("show") is False,
            color=docs.get("node_color"),
            has_columns=bool(columns.of(key)),
        )
        if not isinstance(resource, Macro):
            _describe(entry, resource, owners)
            entry.parents = listing.among(resource.parents)
            entry.status = None if isinstance(resource, Exposure) else history.status(key)
            tests = [history.status(test.unique_id) for test in listing.tests(resource)]
            if resource.resource_type != "test":
                entry.health = max([entry.status, *tests], key=_gravity)
        found.append(entry)
    return found


def _describe(entry: Entry, member: Member, group_owners: dict[str, Any]) -> None:
    entry.name, entry.fqn = member.label_in_logs, member.fqn
    entry.title = getattr(member, "label", None) or None
    entry.tags, entry.group = list(map(str, member.all_tags)), member.config.get("group")
    meta = member.config.get("meta") or getattr(member, "meta", None) or {}
    owner = group_owners.get(entry.group or "") or meta.get("owner")
    if isinstance(member, Exposure):
        entry.type, entry.maturity, owner = member.type, member.maturity, member.owner
    named = [owner.get("name"), owner.get("email")] if isinstance(owner, dict) else [owner]
    entry.owners = [str(each) for value in named for each in as_list(value) if each]
    if isinstance(member, Node):
        entry.materialized = member.config.get("materialized")
    if isinstance(member, Node | Source) and member.relation_name:
        entry.schema = [part for part in (member.database, member.schema) if part]
    if isinstance(member, Model):
        entry.access = member.access
        if member.version is not None and member.latest_version is not None:
            newer = version_order(member.version) > version_order(member.latest_version)
            standing = "prerelease" if newer else "old"
            entry.standing = "latest" if member.is_latest_version else standing


def _gravity(status: str | None) -> int:
    return 2 if status in FAILED else 1 if status == "warn" else 0
