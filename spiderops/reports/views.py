from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone

from spiderops.reports.failures import by_model, by_month
from spiderops.reports.models import Report
from spiderops.reports.rendering import FORMS
from spiderops.reports.weekly import make_report
from spiderops.rest import require_operator
from spiderops.site import current_site


def reports(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        require_operator(request)
        return redirect("report", make_report(current_site(), timezone.now()).id, "html")
    page = Paginator(Report.objects.order_by("-created_at"), 26).get_page(request.GET.get("page"))
    return render(request, "reports/reports.html", {"page": page, "site": current_site()})


def report(request: HttpRequest, report_id: int, form: str) -> HttpResponse:
    if form not in FORMS:
        raise Http404
    kept = get_object_or_404(Report, id=report_id)
    response = HttpResponse(FORMS[form].render(kept.content), FORMS[form].content_type)
    if form != "html":
        response["Content-Disposition"] = f'attachment; filename="disks-to-replace-{kept.created_at:%Y-%m-%d}.{form}"'
    return response


def failures(request: HttpRequest) -> HttpResponse:
    counts = {(each.month, each.type): each.count for each in by_month()}
    months, types = (sorted({key[part] for key in counts}, reverse=not part) for part in (0, 1))
    rows = [(month, [counts.get((month, each), 0) for each in types]) for month in months]
    return render(
        request, "reports/failures.html", {"types": types, "months": rows, "models": by_model(timezone.now())}
    )
