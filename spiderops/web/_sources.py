"""The Sources page: thousands of sources, with those that need a look on top."""

import contextlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.core.paginator import Paginator

from collectors.reachability import REACHABILITY
from spiderops.inventory.models import Component, Heartbeat, Pause, Reading, Source
from spiderops.nodesets import expand, fold
from spiderops.polling.pauses import grouped

_ROWS_PER_PAGE = 100
#: In the order shown, each with the style of its badge.
_STATES = {
    "failing": "critical",
    "stale": "unknown",
    "partial": "warning",
    "paused": "unknown",
    "deferred": "unknown",
    "backing off": "ok",
    "ok": "ok",
    "ingested": "",
    "removed": "",
}


@dataclass(frozen=True)
class _Row:
    source: Source
    state: str
    pause: Pause | None
    component_id: int | None
    #: For reachability: what its node does not answer.
    silence: str

    @property
    def style(self) -> str:
        return _STATES[self.state]

    @property
    def busy_percent(self) -> float | None:
        share = self.source.duty_cycle
        return None if share is None else 100 * share


def source_table(chosen: Mapping[str, str], page: str | None, now: datetime) -> dict[str, Any]:
    pauses = {pause.node: pause for pause in Pause.current(now)}
    ids = dict(Component.objects.filter(kind__in=("host", "array")).values_list("key", "id"))
    sources = list(Source.objects.order_by("node", "collector"))
    reach = Reading.objects.filter(aspect=REACHABILITY, source__mode="polled")
    silent = {number: _silence(values) for number, values in reach.values_list("source_id", "values")}
    rows = []
    for source in _matching(sources, chosen["search"]):
        if chosen["collector"] in ("", source.collector):
            pause, silence = pauses.get(source.node), silent.get(source.id, "")
            rows.append(_Row(source, _state(source, bool(pause), silence, now), pause, ids.get(source.node), silence))
    counts, ranks = Counter(row.state for row in rows), {state: rank for rank, state in enumerate(_STATES)}
    shown = sorted((row for row in rows if chosen["state"] in ("", row.state)), key=lambda row: ranks[row.state])
    return {
        "page": Paginator(shown, _ROWS_PER_PAGE).get_page(page),
        "chosen": chosen,
        "any_sources": bool(sources),
        "collectors": sorted({source.collector for source in sources}),
        "states": [(state, style, counts[state]) for state, style in _STATES.items() if counts[state]],
        "pauses": [(fold(nodes), pause) for nodes, pause in grouped(pauses.values())],
        "notes": sorted({note for beat in Heartbeat.alive() if (note := beat.details.get("ping_trouble"))}),
    }


def _matching(sources: list[Source], search: str) -> list[Source]:
    """By node set, or by a part of a node's name or of a message."""
    nodes: set[str] = set()
    with contextlib.suppress(ValueError):
        nodes = set(expand(search))
    # oss1 is not to bring oss10 with it.
    named = [source for source in sources if source.node in nodes]
    text = search.lower()
    return named or [each for each in sources if text in " ".join([each.node, each.error, *each.warnings]).lower()]


def _silence(values: Mapping[str, Any]) -> str:
    unanswered = [name for name in ("ping", "SSH") if values.get(f"answers_{name.lower()}") is False]
    return f"no answer to {' or '.join(unanswered)}" if unanswered else ""


def _state(source: Source, is_paused: bool, silence: str, now: datetime) -> str:
    if source.mode != "polled":
        return source.mode
    if is_paused:
        return "paused"
    # Many sites filter ping, so that alone is no failure.
    if source.error or "SSH" in silence:
        return "failing"
    if source.is_deferred(now):
        return "deferred"
    if source.is_stale(now):
        return "stale"
    if source.warnings:
        return "partial"
    return "ok" if source.paced_interval_seconds == source.interval_seconds else "backing off"
