"""One value for every OST, with its place."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from spiderops.alerts.results import Problem, Status
from spiderops.inventory.identity import MEMBER_OF, PART_OF, SERVED_BY, STORED_ON
from spiderops.inventory.topology import current_links
from spiderops.metrics import queries
from spiderops.metrics.families import METRICS, Metric
from spiderops.sql import execute
from spiderops.web._problems import worst

#: An OST is coloured by its own metrics, or by those of what it rests on.
_OWNERS = {"ost": "OST", "volume": "Its volume", "host": "Its server"}
FAVOURITES = {
    "ost.write_bytes": "Write",
    "ost.read_bytes": "Read",
    "ost.write_latency": "Write latency",
    "ost.read_latency": "Read latency",
    "target.fullness": "Fullness",
}
DEFAULT_METRIC = "ost.write_bytes"


@dataclass(frozen=True)
class ProblemMark:
    status: Status
    text: str


# A ninja Schema would take longer to check 2,016 of these than the queries take.
@dataclass(frozen=True)
class HeatMapCell:
    """`ssu` is the array that holds the OST. `problem` is the worst of the OST, its volume, RAID group and disks."""

    id: int
    name: str
    server_id: int | None
    server: str | None
    ssu_id: int | None
    ssu: str | None
    value: float | None
    problem: ProblemMark | None
    server_problem: ProblemMark | None
    ssu_problem: ProblemMark | None


@dataclass(frozen=True)
class _Place:
    id: int
    name: str
    server_id: int | None
    server: str | None
    volume_id: int | None
    #: Its RAID group, or the array if that has no groups.
    holder_id: int | None
    ssu_id: int | None
    ssu: str | None


def owner_kind(metric: Metric) -> str | None:
    return next((kind for kind in _OWNERS if kind in metric.family.kinds), None)


def metric_choices() -> list[tuple[str, list[str]]]:
    return [
        (label, [name for name, metric in METRICS.items() if owner_kind(metric) == kind])
        for kind, label in _OWNERS.items()
    ]


def cells(metric: Metric, window: queries.Window, problems: Mapping[int, Problem]) -> list[HeatMapCell]:
    """By SSU, server and name."""
    places, kind = _places(), owner_kind(metric)
    owners = [{"ost": each.id, "volume": each.volume_id, "host": each.server_id}[kind or "ost"] for each in places]
    values = queries.summarise(metric, sorted({each for each in owners if each}), window)
    of_disks = defaultdict(list)
    for disk, group in current_links(MEMBER_OF).filter(child_id__in=problems).values_list("child_id", "parent_id"):
        of_disks[group].append(problems[disk])
    found = []
    for place, owner in zip(places, owners, strict=True):
        own = {place.id, place.volume_id, place.holder_id} - {place.ssu_id}
        problem = worst([*(problems.get(each or 0) for each in own), *of_disks[place.holder_id or 0]])
        found.append(
            HeatMapCell(
                id=place.id,
                name=place.name,
                server_id=place.server_id,
                server=place.server,
                ssu_id=place.ssu_id,
                ssu=place.ssu,
                value=values.get(owner or 0),
                problem=_mark(problem),
                server_problem=_mark(problems.get(place.server_id or 0)),
                ssu_problem=_mark(problems.get(place.ssu_id or 0)),
            )
        )
    return found


def _mark(problem: Problem | None) -> ProblemMark | None:
    return ProblemMark(problem.status, problem.text) if problem else None


def _places() -> list[_Place]:
    def up(alias: str, child: str, relation: str) -> str:
        return (
            f"LEFT JOIN inventory_link {alias} "
            f"ON {alias}.child_id = {child} AND {alias}.relation = '{relation}' AND {alias}.until IS NULL"
        )

    # Shorter names first, so that oss2 comes before oss10.
    rows = execute(
        f"""
        SELECT ost.id, ost.name, server.id, server.name, stored.parent_id, holder.id, ssu.id, ssu.name
        FROM inventory_component ost
        {up("served", "ost.id", SERVED_BY)} LEFT JOIN inventory_component server ON server.id = served.parent_id
        {up("stored", "ost.id", STORED_ON)}
        {up("held", "stored.parent_id", PART_OF)} LEFT JOIN inventory_component holder ON holder.id = held.parent_id
        {up("housed", "holder.id", PART_OF)}
        LEFT JOIN inventory_component ssu
            ON ssu.id = CASE holder.kind WHEN 'array' THEN holder.id ELSE housed.parent_id END
        WHERE ost.kind = 'ost' AND ost.retired_at IS NULL
        ORDER BY length(ssu.name), ssu.name, length(server.name), server.name, ost.name
        """
    )
    return [_Place(*row) for row in rows]
