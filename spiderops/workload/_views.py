import json
from datetime import datetime
from typing import Any, get_args
from urllib.parse import urlencode

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from pydantic import ValidationError

from spiderops.inventory.models import Component
from spiderops.rest import invalid_fields
from spiderops.times import iso, parse_time
from spiderops.workload import _detail, _ranking
from spiderops.workload._ranking import NoSuchPlace, Question
from spiderops.workload._schemas import MEASURES, Group, WorkRanking
from spiderops.workload.api import _matching_runs, _RunsQuery
from spiderops.workload.finding import page_of
from spiderops.workload.jobs import JobInfo, described_runs
from spiderops.workload.spans import picked_range

_ROWS_NOW, _ROWS_OF_SPAN, _ROWS_BUSIEST, _RUNS_PER_PAGE, _PLACES = 10, 25, 5, 100, 12
_LABELS = {name: name.capitalize() for name in MEASURES} | {"ops": "All operations", "getattr": "Stat"}
_ALWAYS_SHOWN = ("bandwidth", "read", "write", "metadata")
_MIX = ("read", "write", "open", "close", "create", "unlink", "getattr", "setattr", "rename", "sync")


def jobs(request: HttpRequest) -> HttpResponse:
    question, (time_range, _) = _question(request), picked_range(request.GET.dict())
    filesystems = list(Component.objects.filter(kind="filesystem", retired_at=None).order_by("name"))
    names = [each.name for each in filesystems]
    context = {
        "question": question,
        "groups": get_args(Group),
        "measures": _LABELS,
        "filesystems": names,
        "time_range": time_range,
        "asked": urlencode({name: getattr(question, name) for name in ("group", "by", "where", "user")}),
    }
    if question.group == "jobs" and question.where in ("", *names) and not question.user:
        line = _line("", by=question.by, top=5, filesystem=question.where)
        context["charts"] = [{"title": f"{_LABELS[question.by]} of the top five", "lines": json.dumps([line])}]
    return render(request, "workload/jobs.html", context | _table(question))


def top(request: HttpRequest) -> HttpResponse:
    """The table of a span, which follows the page's range."""
    return render(request, "workload/_ranking.html", _table(_question(request, picked_range(request.GET.dict())[1])))


def busiest(request: HttpRequest) -> HttpResponse:
    """For the overview and a file system's page. It is empty on a site whose jobs are not counted."""
    where = request.GET.get("where", "")
    tables = [_table(Question("jobs", by, where=where, limit=_ROWS_BUSIEST)) for by in ("bandwidth", "metadata")]
    return render(request, "workload/_busiest.html", {"tables": [each for each in tables if each.get("rows")]})


def runs(request: HttpRequest) -> HttpResponse:
    context: dict[str, Any] = {}
    try:
        query = _RunsQuery.model_validate({name: value for name, value in request.GET.dict().items() if value})
        page = Paginator(_matching_runs(query), _RUNS_PER_PAGE).get_page(request.GET.get("page"))
        context = {"page": page, "runs": [(each, page_of(each)) for each in described_runs(page)]}
    except ValueError as error:
        context["error"] = invalid_fields(error.errors()) if isinstance(error, ValidationError) else str(error)
    return render(request, "workload/runs.html", context)


def job(request: HttpRequest) -> HttpResponse:
    shown, now = _shown_job(request), timezone.now()
    if not (shown.label or _detail.is_counted(shown.id)):
        return render(request, "workload/no_job.html", {"id": shown.id}, status=404)
    start, end = _detail.own_span(shown, now)
    usual = iso(start) if shown.start else "-1h", iso(end) if end < now else "now"
    time_range, _ = picked_range(request.GET.dict(), *usual)
    which = {"id": shown.id, "at": iso(shown.start)} if shown.start else {"id": shown.id}
    operations = ("metadata",) if shown.by_client else ("metadata", "open", "create", "unlink", "getattr")
    charts = [
        {"title": title, "lines": json.dumps([_line(_LABELS[by].lower(), by=by, **which) for by in measures])}
        for title, measures in (("Bandwidth", ("read", "write")), ("Metadata operations", operations))
    ]
    others = [(each, page_of(each)) for each in _detail.other_runs(shown)]
    context = {"job": shown, "which": urlencode(which), "time_range": time_range, "charts": charts, "runs": others}
    return render(request, "workload/job.html", context)


def job_work(request: HttpRequest) -> HttpResponse:
    """What follows the range on a job's page."""
    found = _detail.detail(_shown_job(request), picked_range(request.GET.dict())[1])
    total = found.total or {}
    counts = {_LABELS[name]: round(total.get(f"{name}_ops", 0)) for name in _MIX}
    counts["Not told apart" if found.job.by_client else "Other"] = round(total.get("ops", 0)) - sum(counts.values())
    context = {
        "detail": found,
        "totals": {name: round(amount) for name, amount in total.items()},
        "mix": [(name, count, count / total["ops"]) for name, count in counts.items() if count > 0],
        "sizes": {
            way: round(total[f"{way}_bytes"] / total[f"{way}_ops"])
            for way in ("read", "write")
            if total.get(f"{way}_ops") and not found.job.by_client
        },
        "places": [
            (kind, len(its), its[:_PLACES])
            for kind, its in (("target", found.targets), ("server", found.servers))
            if its
        ],
    }
    return render(request, "workload/_work.html", context)


def _shown_job(request: HttpRequest) -> JobInfo:
    """`at` or the range's end chooses among the runs of one id."""
    now = timezone.now()
    try:
        at = parse_time(request.GET.get("at") or request.GET.get("end") or "now", now)
    except ValueError:
        at = now
    return _detail.find_job(request.GET.get("id", "")[:200], at)


def _question(request: HttpRequest, span: _detail.Span | None = None) -> Question:
    given: dict[str, Any] = request.GET.dict()
    group: Any = given["group"] if given.get("group") in get_args(Group) else "jobs"
    by: Any = given["by"] if given.get("by") in MEASURES else "bandwidth"
    user = given.get("user", "") if group == "jobs" else ""
    return Question(group, by, span, given.get("where", ""), user, _ROWS_OF_SPAN if span else _ROWS_NOW)


def _line(label: str, **query: object) -> dict[str, str]:
    return {"url": f"/api/v1/jobs/series?{urlencode(query)}", "label": label}


def _table(question: Question) -> dict[str, Any]:
    try:
        ranking = _ranking.rank(question)
    except NoSuchPlace as error:
        return {"question": question, "error": str(error)}
    extra = None if question.by in _ALWAYS_SHOWN else MEASURES[question.by][0]
    rows = [
        {
            "work": work,
            "rate": sum(work.per_second[column] for column in MEASURES[question.by]),
            "url": _row_url(question, ranking, work) if work is not ranking.remainder else "",
        }
        for work in (*ranking.items, ranking.remainder)
        if work
    ]
    return {
        "question": question,
        "ranking": ranking,
        "rows": rows,
        "extra": extra and _LABELS[question.by],
        "has_jobs": any(item.jobs for item in ranking.items),
        "by_client": any(item.job and item.job.by_client for item in ranking.items),
    }


def _row_url(question: Question, ranking: WorkRanking, item: Any) -> str:
    span = _span_query(ranking.start, ranking.end)
    if question.group == "jobs":
        return page_of(JobInfo(**dict(item.job)), span)
    if question.group == "users":
        return f"{reverse('jobs')}?{urlencode({'user': item.name, 'by': question.by, 'where': question.where} | span)}"
    key = "account" if question.group == "accounts" else "nodes"
    return f"{reverse('jobs-runs')}?{urlencode({key: item.name} | span)}"


def _span_query(start: datetime | None, end: datetime | None) -> dict[str, str]:
    return {"start": iso(start), "end": iso(end)} if start and end and start < end else {}
