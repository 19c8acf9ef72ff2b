"""Which of the ready members goes first.

Projects lean on dbt's order without knowing it: they read a seed as a source, or a package's table
by name, and it happens to be there. So what dbt builds first comes first here too.
"""

from collections.abc import Mapping

from headrace.core.graph import Graph
from headrace.core.manifest import Manifest
from headrace.core.nodes import Member, Node

Rank = tuple[int, int, int]


def ranks(
    manifest: Manifest, graph: Graph, work: Mapping[str, Member], threads: int
) -> dict[str, Rank]:
    """The lowest rank goes first, and ties go by unique id."""
    members = manifest.members
    levels = {k for k in graph.order if k in work or getattr(members[k], "is_ephemeral", False)}
    depth: dict[str, int] = {}
    for key in graph.order:
        depth[key] = max([depth[p] + (p in levels) for p in graph.parents[key]], default=0)
    if threads == 1:  # No order is quicker than another, so it is exactly dbt's.
        return {key: (level, 0, 0) for key, level in depth.items()}
    below: dict[str, int] = {}
    for key in reversed(graph.order):
        below[key] = max([below[child] for child in graph.children[key]], default=0) + (key in work)
    early: set[str] = set()
    for key in graph.order:
        if early.issuperset(graph.parents[key]) and (
            key not in work or _is_groundwork(manifest, work[key], bool(graph.children[key]))
        ):
            early.add(key)
    return {key: (key not in early, -below[key], depth[key]) for key in work}


def _is_groundwork(manifest: Manifest, member: Member, has_children: bool) -> bool:
    """Seeds, views, the tests that hold them back, and a package's own base tables."""
    if not isinstance(member, Node):
        return False
    if member.resource_type == "test":
        return has_children
    is_base = member.package_name != manifest.project_name and not member.parents
    return is_base or member.materialized in ("seed", "view")
