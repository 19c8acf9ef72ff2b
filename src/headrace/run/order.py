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

    def is_groundwork(member: Member) -> bool:
        is_packaged = isinstance(member, Node) and member.package_name != manifest.project_name
        return member.resource_type == "seed" or (is_packaged and not member.parents)

    return {key: (not is_groundwork(each), -below[key], depth[key]) for key, each in work.items()}
