"""One caller's advice: gathering the facts, choosing, and remembering the choice for the next caller."""

import shlex
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime, timedelta

from django.db import transaction
from ninja import Field, Schema

from spiderops.alerts.rules import Context
from spiderops.inventory.models import Component
from spiderops.inventory.pace import slowest_poll
from spiderops.inventory.topology import TargetPath, target_paths
from spiderops.placement._choosing import Ost, choose, faded
from spiderops.placement._fitness import LAST_RESORT, Cause, Objection, fullness
from spiderops.placement._objections import Latest, objections, ost_readings
from spiderops.placement._routers import routers_of
from spiderops.placement.models import Advised
from spiderops.rest import Time
from spiderops.site import Site
from spiderops.sql import execute, lock

#: Lustre's own limit on the stripes of a file.
MOST_STRIPES = 2000
_LEAST_WINDOW = timedelta(minutes=1)


class PlacedOst(Schema):
    id: int
    name: str
    index: int
    server: str | None
    controller: str | None
    routers: list[str]
    load_bytes_per_second: float | None
    fullness: float | None
    caveat: str = Field(description="Why it was taken only for want of others. Empty if it is fit.")


class LeftOutOst(Schema):
    id: int
    name: str
    server: str | None
    cause: Cause
    reason: str


class Placement(Schema):
    filesystem: str
    requested: int
    osts: list[PlacedOst] = Field(description="In stripe order. Fewer than requested if too few are fit.")
    command: str | None = Field(description="The `lfs setstripe` line. Null if no OST is fit.")
    warnings: list[str]
    left_out: list[LeftOutOst]
    judged_at: Time
    oldest_data: Time | None = Field(description="The oldest reading of the chosen OSTs.")


def advise(
    filesystem: Component, count: int, site: Site, now: datetime, *, path: str = "", dry_run: bool = False
) -> Placement:
    # Another file system's OSTs may load the same servers and controllers.
    everyone = list(Component.objects.filter(kind="ost", retired_at=None).order_by("name"))
    paths, window = target_paths((each.id for each in everyone), now), max(_LEAST_WINDOW, 2 * slowest_poll("lustre"))
    own = [each for each in everyone if paths[each.id].filesystem == filesystem.id and "index" in each.attributes]
    readings = ost_readings((each.id for each in own), now)
    against = objections(filesystem, own, paths, readings, Context(now, site))
    facts = _facts(paths, readings, _loads(now - window, now), site)
    fit = [each.id for each in own if each.id not in against]
    last_resort = [number for number, its in against.items() if its[0].cause in LAST_RESORT]
    chosen = _take(facts, fit, last_resort, count, now, window, dry_run) if own else []
    by_id = {each.id: each for each in own}
    placed = [_placed(by_id[each], facts[each], against.pop(each, [])) for each in chosen]
    left_out = [
        LeftOutOst(id=each, name=by_id[each].name, server=facts[each].server, cause=its[0].cause, reason=_told(its))
        for each, its in against.items()
    ]
    return Placement(
        filesystem=filesystem.name,
        requested=count,
        osts=placed,
        command=_setstripe([each.index for each in placed], path) if placed else None,
        warnings=list(_warnings(placed, left_out, count)),
        left_out=left_out,
        judged_at=now,
        oldest_data=min((readings[each].seen_at for each in chosen), default=None),
    )


def _loads(start: datetime, end: datetime) -> dict[int, float]:
    rows = execute(
        "SELECT component_id, sum(coalesce(read_bytes, 0) + coalesce(write_bytes, 0)) / sum(seconds) FROM samples_ost "
        "WHERE time > %s AND time <= %s AND seconds > 0 AND coalesce(read_bytes, write_bytes) IS NOT NULL GROUP BY 1",
        [start, end],
    )
    return dict(rows)


def _facts(
    paths: Mapping[int, TargetPath], readings: Mapping[int, Latest], loads: Mapping[int, float], site: Site
) -> dict[int, Ost]:
    parts = {each for path in paths.values() for each in (path.server, path.controller, path.array) if each}
    names: dict[int | None, str] = dict(Component.objects.filter(id__in=parts).values_list("id", "name"))
    routers = routers_of(site)
    return {
        number: Ost(
            server=names.get(path.server),
            controller=names.get(path.controller or path.array),
            routers=routers.get(names.get(path.server, ""), frozenset()),
            load=loads.get(number),
            fullness=fullness(readings[number].values) if number in readings else None,
        )
        for number, path in paths.items()
    }


@transaction.atomic
def _take(
    facts: Mapping[int, Ost],
    fit: list[int],
    last_resort: list[int],
    count: int,
    now: datetime,
    window: timedelta,
    dry_run: bool,
) -> list[int]:
    """Callers take turns here, in whichever process they are, so that each sees the choice of the one before."""
    lock("placement")
    recent = Advised.objects.filter(time__gt=now - 20 * window).values_list("ost_id", "weight", "time")
    advised = {ost: faded(weight, (now - time).total_seconds(), window.total_seconds()) for ost, weight, time in recent}
    ids = list(facts)
    positions = {number: position for position, number in enumerate(ids)}
    osts = [replace(ost, advised=advised[each]) if each in advised else ost for each, ost in facts.items()]
    taken = choose(osts, [positions[each] for each in fit], count, [positions[each] for each in last_resort])
    chosen = [ids[each] for each in taken]
    if chosen and not dry_run:
        execute(
            "INSERT INTO placement_advised (ost_id, weight, time) SELECT *, %s FROM unnest(%s::int[], %s::float8[]) "
            "ON CONFLICT (ost_id) DO UPDATE SET weight = excluded.weight, time = excluded.time",
            [now, chosen, [advised.get(each, 0.0) + 1 for each in chosen]],
        )
    return chosen


def _placed(ost: Component, facts: Ost, caveats: list[Objection]) -> PlacedOst:
    return PlacedOst(
        id=ost.id,
        name=ost.name,
        index=ost.attributes["index"],
        server=facts.server,
        controller=facts.controller,
        routers=sorted(facts.routers),
        load_bytes_per_second=facts.load,
        fullness=facts.fullness,
        caveat=_told(caveats),
    )


def _told(found: list[Objection]) -> str:
    return "; ".join(each.text for each in found)


def _setstripe(indices: list[int], path: str) -> str:
    """Decimal and unpadded: `lfs` would read the `0010` of an OST's name as octal."""
    target = shlex.quote(f"./{path}" if path.startswith("-") else path or "FILE")
    return f"lfs setstripe -c {len(indices)} -o {','.join(map(str, indices))} {target}"


def _warnings(placed: list[PlacedOst], left_out: list[LeftOutOst], count: int) -> Iterator[str]:
    causes = ", ".join(f"{times} {cause}" for cause, times in Counter(each.cause for each in left_out).most_common())
    why = f" (left out: {causes})" if causes else ""
    if not placed:
        yield f"No OST is known to be fit{why}. Leave the choice to Lustre."
    elif len(placed) < count:
        yield f"Only {len(placed)} of the {count} OSTs asked for can be advised{why}."
    if doubtful := sum(bool(each.caveat) for each in placed):
        yield f"{doubtful} of these OSTs may be slow, and are here only for want of others."
    if unknown := sum(each.load_bytes_per_second is None for each in placed):
        yield f"The load of {unknown} of these OSTs is unknown, and was taken to be average."
    if unknown := sum(each.fullness is None for each in placed):
        yield f"The fullness of {unknown} of these OSTs is unknown, and was taken to be average."
