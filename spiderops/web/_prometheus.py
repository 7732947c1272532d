"""/metrics: the latest readings and SpiderOps' own health, in Prometheus' text format."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from django.db.models import Min
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.gzip import gzip_page
from django.views.decorators.http import require_safe

from spiderops.inventory.models import Heartbeat, Pause, Source
from spiderops.metrics.families import FAMILIES, Family
from spiderops.metrics.models import DirtyBucket
from spiderops.notifications.models import Notification
from spiderops.sql import execute
from spiderops.web._errors import error_reply

MAX_SAMPLES = 300_000
#: The others have a row for each disk, client or switch port, or a wide one for each target.
_DEFAULT_FAMILIES = ("ost", "mdt", "target", "system", "lnet", "port", "controller", "array_rate", "redundancy")
_SOURCE_STATES = ("ok", "failing", "stale", "paused")
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})
_FRESH = """
    FROM inventory_reading AS reading
    JOIN inventory_component AS component ON component.id = component_id
    JOIN inventory_source AS source ON source.id = source_id
    WHERE kind = ANY(%(kinds)s) AND "values" ?| %(columns)s::text[] AND retired_at IS NULL AND missing_since IS NULL
        AND seen_at >= %(now)s - make_interval(secs => stale_after_seconds)
"""

#: The value for each set of labels, as they are written.
_Samples = Mapping[str, float]


@require_safe
@gzip_page
def exposition(request: HttpRequest) -> HttpResponse:
    names = dict.fromkeys(request.GET.getlist("family") or ("self", *_DEFAULT_FAMILIES))
    if unknown := names.keys() - {"self", *FAMILIES}:
        return error_reply(400, f"family: expected self, {', '.join(FAMILIES)}, not {min(unknown)!r}")
    families, now = [FAMILIES[name] for name in names if name != "self"], timezone.now()
    if (most := sum(_most_samples(family, now) for family in families)) > MAX_SAMPLES:
        reason = f"the answer could hold {most:,} samples, and the limit is {MAX_SAMPLES:,}; ask for fewer with family="
        return error_reply(400, reason)
    parts = [*(_health(now) if "self" in names else ()), *(each for one in families for each in _readings(one, now))]
    return HttpResponse("".join(parts), "text/plain; version=0.0.4; charset=utf-8")


def _selection(family: Family, now: datetime) -> dict[str, Any]:
    return {"kinds": list(family.kinds), "columns": [*family.counters, *family.gauges], "now": now}


def _most_samples(family: Family, now: datetime) -> int:
    selection = _selection(family, now)
    return int(execute(f"SELECT count(DISTINCT component_id) {_FRESH}", selection)[0][0]) * len(selection["columns"])


def _readings(family: Family, now: datetime) -> Iterator[str]:
    selection = _selection(family, now)
    samples: dict[str, dict[str, float]] = {column: {} for column in selection["columns"]}
    # Oldest first: where two sources give one value, the newer replaces the older.
    for number, kind, name, stored in execute(
        f'SELECT component_id, kind, name, "values" {_FRESH} ORDER BY seen_at', selection
    ):
        labels, values = _labels(kind=kind, name=name, id=str(number)), json.loads(stored)
        # A counter that has stopped at its maximum would pass for one that counts nothing.
        for column in (samples.keys() & values.keys()).difference(values.get("saturated") or ()):
            if isinstance(values[column], int | float) and math.isfinite(values[column]):
                samples[column][labels] = values[column]
    for column, found in samples.items():
        name, text = f"{family.name}_{column}", f"The latest reading behind {family.name}.{column}."
        yield (
            _metric(f"{name}_total", text, found, "counter")
            if column in family.counters
            else _metric(name, text, found)
        )


def _health(now: datetime) -> Iterable[str]:
    down = Heartbeat.parts_not_ready()
    parts = {_labels(part=part): part not in down for part in Heartbeat.PARTS}
    yield _metric("self_part_up", "Whether this part of SpiderOps is running and ready.", parts)
    yield from _sources(now)
    pending = Notification.objects.filter(status="pending")
    yield _metric("self_notifications_pending", "Notifications not yet delivered.", {"": pending.count()})
    oldest = pending.aggregate(at=Min("created_at"))["at"]
    waited = {"": max((now - oldest).total_seconds(), 0) if oldest else 0}
    yield _metric("self_notification_wait_seconds", "How long the oldest of them has waited.", waited)
    buckets = {"": DirtyBucket.objects.values("family", "start").distinct().count()}
    yield _metric("self_rollup_backlog", "Five-minute spans of a family that wait to be rolled up.", buckets)


def _sources(now: datetime) -> Iterator[str]:
    paused = set(Pause.current(now).values_list("node", flat=True))
    states: dict[str, Counter[str]] = defaultdict(Counter)
    slowest: dict[str, float] = {}
    for source in Source.objects.filter(mode="polled").defer("warnings"):
        state = "failing" if source.error else "stale" if source.is_stale(now) else "ok"
        states[source.collector]["paused" if source.node in paused else state] += 1
        if state == "ok" and source.duration_seconds is not None:
            slowest[source.collector] = max(slowest.get(source.collector, 0), source.duration_seconds)
    counts = {_labels(collector=name, state=each): states[name][each] for name in states for each in _SOURCE_STATES}
    yield _metric("self_sources", "Sources, by collector and state.", counts)
    durations = {_labels(collector=name): seconds for name, seconds in slowest.items()}
    yield _metric("self_slowest_poll_seconds", "The longest of a collector's latest good polls.", durations)


def _labels(**labels: str) -> str:
    return "{" + ",".join(f'{name}="{value.translate(_ESCAPES)}"' for name, value in labels.items()) + "}"


def _metric(name: str, text: str, samples: _Samples, type_: str = "gauge") -> str:
    if not samples:
        return ""
    # The plus makes a number of a bool.
    lines = [f"spiderops_{name}{labels} {+value}\n" for labels, value in samples.items()]
    return f"# HELP spiderops_{name} {text}\n# TYPE spiderops_{name} {type_}\n" + "".join(lines)
