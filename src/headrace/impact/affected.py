"""What a walk downstream reached, sorted for a reader, each with the path that explains it."""

from typing import Any

from msgspec import Struct

from headrace.core.resources import Exposure
from headrace.impact.flow import WHOLE, Flow, Reach, Spot
from headrace.impact.owners import by_maturity, group_owner, owner_text
from headrace.lineage.exposures import KEY


class Hop(Struct, frozen=True):
    """One spot on a path, and how the spot before it leads there. No column means all rows."""

    unique_id: str
    name: str
    column: str | None
    how: str | None

    @property
    def label(self) -> str:
        return self.name if self.column is None else f"{self.name}.{self.column}"


class Reached(Struct):
    unique_id: str
    name: str
    path: list[Hop]


class ReachedColumn(Reached):
    column: str


class ReachedModel(Reached):
    """`rows` says that which rows it has may change, and so every column."""

    resource_type: str
    rows: bool
    columns: list[str]
    unknown: str | None
    owner: str | None


class ReachedExposure(Reached):
    type: str
    maturity: str | None
    owner: str
    url: str | None
    meta: dict[str, Any]


class Affected(Struct):
    exposures: list[ReachedExposure] = []
    models: list[ReachedModel] = []
    columns: list[ReachedColumn] = []
    tests: list[Reached] = []


def summarise(flow: Flow, reach: Reach) -> Affected:
    members = flow.manifest.members
    paths: dict[Spot, list[Hop]] = {}
    by_node: dict[str, list[Spot]] = {}
    affected = Affected()
    for spot, back in reach.items():
        name = members[spot.node].label_in_logs
        hop = Hop(spot.node, name, spot.column or None, back.how if back else None)
        paths[spot] = [*paths[back.spot], hop] if back else [hop]
        if back:
            by_node.setdefault(spot.node, []).append(spot)
            if spot.column != WHOLE:
                affected.columns.append(ReachedColumn(spot.node, name, paths[spot], spot.column))
    for key, spots in by_node.items():
        member = members[key]
        path = paths[Spot(key) if Spot(key) in spots else spots[0]]
        known = (key, member.label_in_logs, path)
        if isinstance(member, Exposure):
            meta = {str(name): value for name, value in member.meta.items() if name != KEY}
            owner = owner_text(member.owner)
            affected.exposures.append(
                ReachedExposure(*known, member.type, member.maturity, owner, member.url, meta)
            )
        elif member.resource_type in ("test", "unit_test"):
            affected.tests.append(Reached(*known))
        else:
            unknown = flow.lineage.of(key).unknown
            affected.models.append(
                ReachedModel(
                    *known,
                    member.resource_type,
                    Spot(key) in spots,
                    [spot.column for spot in spots if spot.column != WHOLE],
                    unknown.message if unknown else None,
                    group_owner(flow.manifest, member),
                )
            )
    affected.exposures.sort(key=by_maturity)
    return affected
