"""A report's three forms."""

import csv
import io
from collections.abc import Callable
from dataclasses import dataclass

from django.template.loader import render_to_string

from collectors.tables import spreadsheet_text
from spiderops.reports import _wording
from spiderops.reports._capacity import capacity_sections

_CSV_COLUMNS = (
    *("rank", "batch", "waits_for", "reason", "status", "enclosure", "slot", "serial", "wwn", "model", "firmware"),
    *("raid_group", "osts", "slower_by", "pattern", "since", "latency_ms", "peer_latency_ms", "recovered_errors"),
    *("unrecovered_errors", "retries", "timeouts", "regain", "regain_bytes_per_second", "recheck"),
)


@dataclass(frozen=True)
class Form:
    content_type: str
    render: Callable[[_wording.Content], bytes]


def _html(content: _wording.Content) -> bytes:
    """One file with nothing to fetch, so that it also works in mail and on paper."""
    context = {
        "title": _wording.title(content),
        "summary": _wording.summary(content),
        "charts": [
            (title, bars, max((n for _, n in bars), default=0) or 1) for title, bars in _wording.charts(content)
        ],
        "parts": _wording.parts(content),
        "columns": _wording.COLUMNS,
        "sections": _wording.sections(content),
        "done": _wording.done(content),
        "capacity": capacity_sections(content),
    }
    return render_to_string("reports/report.html", context).encode()


def _pdf(content: _wording.Content) -> bytes:
    # ReportLab is slow to import, and only this needs it.
    from spiderops.reports._pdf import render_pdf

    return render_pdf(content)


def _csv(content: _wording.Content) -> bytes:
    output = io.StringIO()
    writer = csv.writer(output)
    writer.writerow(_CSV_COLUMNS)
    writer.writerows([_csv_cell(line[name]) for name in _CSV_COLUMNS] for line in content["lines"])
    return output.getvalue().encode()


def _csv_cell(value: object) -> object:
    if isinstance(value, list):
        value = " ".join(value)
    if isinstance(value, float):
        return round(value, 4)
    return spreadsheet_text(value) if isinstance(value, str) else value


FORMS = {"html": Form("text/html", _html), "pdf": Form("application/pdf", _pdf), "csv": Form("text/csv", _csv)}
