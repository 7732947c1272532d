from typing import Any, Literal

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone
from ninja import Query, Router, Schema

from spiderops.reports import failures, views
from spiderops.reports.models import Report
from spiderops.reports.weekly import make_report
from spiderops.rest import KeyedPaging, Page, Paging, Time, page, require_operator
from spiderops.site import current_site

router = Router(tags=["reports"])


class ReportEntry(Schema):
    id: int
    created_at: Time
    due_at: Time | None
    mailed_at: Time | None
    mail_error: str


class ReportOut(ReportEntry):
    content: dict[str, Any]


@router.get("/reports", response=Page[ReportEntry])
def list_reports(request: HttpRequest, paging: Query[KeyedPaging]) -> dict[str, Any]:
    return page(Report.objects.defer("content").order_by("-created_at", "-id"), paging)


@router.post("/reports", response={201: ReportOut})
def create_report(request: HttpRequest) -> Report:
    """Make a replacement report now, and keep it."""
    require_operator(request)
    return make_report(current_site(), timezone.now())


@router.get("/reports/{int:report_id}", response=ReportOut)
def get_report(
    request: HttpRequest, report_id: int, format: Literal["json", "html", "pdf", "csv"] = "json"
) -> Report | HttpResponse:
    return get_object_or_404(Report, id=report_id) if format == "json" else views.report(request, report_id, format)


@router.get("/failures/by-month", response=Page[failures.MonthlyCount])
def failures_by_month(request: HttpRequest, paging: Query[Paging]) -> dict[str, Any]:
    return page(failures.by_month(), paging)


@router.get("/failures/by-model", response=Page[failures.ModelRate])
def failures_by_model(request: HttpRequest, paging: Query[Paging]) -> dict[str, Any]:
    return page(failures.by_model(timezone.now()), paging)
