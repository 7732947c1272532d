"""Finding stored log lines."""

import uuid
from datetime import datetime
from typing import Any

from django.utils import timezone
from ninja import Field, Schema

from spiderops.events.models import LineBatch
from spiderops.events.store import TABLE
from spiderops.sql import execute
from spiderops.times import from_epoch, parse_time

__all__ = ["LineFilter", "LineSearch", "search_lines", "tail_lines"]

_FIELDS = ("host", "program", "message", "kind", "part", "template", "target", "peer", "device", "logged_at")
_SELECT = f"SELECT event_time, batch, number, {', '.join(_FIELDS)} FROM {TABLE}"
_BATCHES_PER_TAIL = 50


class LineFilter(Schema):
    host: str = Field("", max_length=255, description="a name, in which * stands for anything")
    kind: str = Field("", max_length=100, description="a kind's name, or `unknown`")
    target: str = Field("", max_length=255, description="a target or a NID")
    template: str = Field("", max_length=100)
    text: str = Field("", max_length=500, description="a part of the message, in any case")
    limit: int = Field(200, ge=1, le=5000)


class LineSearch(LineFilter):
    start: str = Field("-24h", description="ISO 8601, epoch seconds, or a time ago")
    end: str = "now"
    cursor: str = Field("", description="`next` of the page before")


def search_lines(search: LineSearch) -> tuple[list[dict[str, Any]], str | None]:
    """Newest first, and the cursor of the next page. Raises ValueError for a bad time or cursor."""
    now = timezone.now()
    conditions, values = _conditions(search)
    conditions.append("event_time BETWEEN %s AND %s")
    values += [parse_time(search.start or "-24h", now), parse_time(search.end or "now", now)]
    if search.cursor:
        time, batch, number = _position(search.cursor)
        conditions.append("event_time <= %s AND (event_time, batch, number) < (%s, %s, %s)")
        values += [time, time, batch, number]
    order = "ORDER BY event_time DESC, batch DESC, number DESC"
    rows = execute(f"{_SELECT} WHERE {' AND '.join(conditions)} {order} LIMIT %s", [*values, search.limit + 1])
    last = rows[search.limit - 1] if len(rows) > search.limit else None
    cursor = f"{last[0].timestamp():.6f}_{last[1].hex}_{last[2]}" if last else None
    return [_line(row) for row in rows[: search.limit]], cursor


def tail_lines(filters: LineFilter, cursor: str = "") -> tuple[list[dict[str, Any]], str]:
    """What was stored after `cursor`, oldest first, and the cursor to go on from. Without one: the latest lines."""
    conditions, values = _conditions(filters)
    batches = LineBatch.objects.values_list("sequence", "id", "received_at")
    if cursor:
        sequence, _, number = cursor.partition("_")
        if not (sequence + number).isascii() or not (sequence.isdigit() and number.isdigit()) or len(cursor) > 30:
            raise ValueError("expected the cursor that the last reply gave as `next`")
        chosen = list(batches.filter(sequence__gte=min(int(sequence), 2**62)).order_by("sequence")[:_BATCHES_PER_TAIL])
    else:
        sequence, number, chosen = "0", "0", list(batches.order_by("-sequence")[:_BATCHES_PER_TAIL])
    lines: list[dict[str, Any]] = []
    for position, batch, received in chosen:
        after = min(int(number), 2**31 - 1) if position == int(sequence) else 0
        where = " AND ".join([*conditions, "time = %s AND batch = %s AND number > %s"])
        query = f"{_SELECT} WHERE {where} ORDER BY number {'' if cursor else 'DESC'} LIMIT %s"
        rows = execute(query, [*values, received, batch, after, filters.limit - len(lines)])
        lines += map(_line, rows)
        if len(lines) == filters.limit:
            if cursor:
                return lines, f"{position}_{rows[-1][2]}"
            break
    following = f"{max(each[0] for each in chosen) + 1}_0" if chosen else f"{sequence}_{number}"
    return lines if cursor else lines[::-1], following


def _conditions(filters: LineFilter) -> tuple[list[str], list[Any]]:
    conditions, values = list[str](), list[Any]()
    if host := filters.host.strip():
        conditions.append("host LIKE %s" if "*" in host else "host = %s")
        values.append(_literal(host).replace("*", "%") if "*" in host else host)
    if filters.kind == "unknown":
        conditions.append("kind IS NULL")
    elif filters.kind:
        conditions.append("kind = %s")
        values.append(filters.kind)
    if filters.target.strip():
        conditions.append("%s IN (target, peer)")
        values.append(filters.target.strip())
    if filters.template:
        conditions.append("template = %s")
        values.append(filters.template)
    if filters.text:
        conditions.append("message ILIKE %s")
        values.append(f"%{_literal(filters.text)}%")
    return conditions, values


def _literal(text: str) -> str:
    return text.replace("\\", "\\\\").replace("%", "\\%").replace("_", "\\_")


def _position(cursor: str) -> tuple[datetime, uuid.UUID, int]:
    try:
        time, batch, number = cursor.split("_")
        return from_epoch(float(time)), uuid.UUID(batch), int(number) % 2**31
    except (ValueError, OverflowError, OSError):
        raise ValueError("expected the cursor that the last reply gave as `next`") from None


def _line(row: tuple[Any, ...]) -> dict[str, Any]:
    return {"time": row[0], **dict(zip(_FIELDS, row[3:], strict=True))}
