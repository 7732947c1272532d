"""Any reply of the REST API as a table for a spreadsheet."""

import csv
import io
import json
from collections.abc import Iterator, Mapping
from typing import Any

from django.http import HttpResponse
from ninja.responses import NinjaJSONEncoder

from collectors.tables import spreadsheet_text

#: The first of these that a reply has holds its rows. A reply with none is one row.
_ROW_KEYS = ("items", "series", "units", "rounds")
_HEADERS = {"count": "X-Total-Count", "next": "X-Next-Cursor"}
_ENCODER = NinjaJSONEncoder()


def csv_reply(data: Any) -> HttpResponse:
    rows = [dict(_cells(row if isinstance(row, Mapping) else {"value": row})) for row in _rows(data)]
    columns = dict.fromkeys(name for row in rows for name in row)
    # An object that is null in one row and filled in another needs no column of its own.
    parents = {name.rpartition(".")[0] for name in columns}
    names = [name for name in columns if name not in parents or any(row.get(name, "") != "" for row in rows)]
    text = io.StringIO()
    if rows:
        writer = csv.writer(text)
        writer.writerow(map(spreadsheet_text, names))
        writer.writerows([row.get(name, "") for name in names] for row in rows)
    response = HttpResponse(text.getvalue().encode(errors="replace"), "text/csv; charset=utf-8")
    for key, header in _HEADERS.items():
        if isinstance(data, Mapping) and data.get(key) is not None:
            response[header] = data[key]
    return response


def _rows(data: Any) -> Iterator[Any]:
    if isinstance(data, Mapping):
        data = next((data[key] for key in _ROW_KEYS if isinstance(data.get(key), list)), [data])
    for row in data if isinstance(data, list) else [data]:
        if isinstance(row, Mapping) and isinstance(row.get("points"), list):
            yield from _points(row)
        else:
            yield row


def _points(series: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """A row for each point of a series."""
    names = {key: value for key, value in series.items() if key not in ("points", "reporting")}
    for number, point in enumerate(series["points"]):
        fields = point if isinstance(point, Mapping) else dict(zip(("time", "value"), point, strict=False))
        reporting = {"reporting": series["reporting"][number]} if series.get("reporting") else {}
        yield {**names, **fields, **reporting}


def _cells(row: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in row.items():
        if isinstance(value, Mapping) and not prefix:
            yield from _cells(value, f"{key}.")
        else:
            yield f"{prefix}{key}", _cell(value)


def _cell(value: Any) -> Any:
    if value is None:
        return ""
    if isinstance(value, bool | list | tuple | Mapping):
        return json.dumps(value, cls=NinjaJSONEncoder, ensure_ascii=False)
    if isinstance(value, int | float):
        return value
    return spreadsheet_text(value if isinstance(value, str) else str(_ENCODER.default(value)))
