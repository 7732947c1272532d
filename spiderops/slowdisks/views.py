from django.core.paginator import Paginator
from django.db.models import Count, Max
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from spiderops.inventory.whereabouts import locate_disks
from spiderops.rest import require_operator
from spiderops.site import current_site
from spiderops.slowdisks import replacements
from spiderops.slowdisks.models import Replacement, SlowPart, Verdict
from spiderops.slowdisks.sparklines import sparkline

_ROWS_PER_PAGE = 100


def slow_disks(request: HttpRequest) -> HttpResponse:
    verdicts = Verdict.objects.filter(component__retired_at=None)
    tallies = verdicts.values_list("component__kind", "bin").annotate(n=Count("pk"), latest=Max("judged_at"))
    counts = {(kind, name): n for kind, name, n, _ in tallies}
    bins = ["undecided"] if "undecided" in request.GET else ["slow", "watch"]
    shown = verdicts.filter(bin__in=bins).select_related("component").order_by("bin", "-slower_by", "pk")
    page = Paginator(shown, _ROWS_PER_PAGE).get_page(request.GET.get("page"))
    places = locate_disks([each.component_id for each in page if each.component.kind == "disk"])
    context = {
        "page": page,
        "rows": [(each, places.get(each.component_id), sparkline(each.evidence.get("ratios", []))) for each in page],
        "histogram": [(kind, [counts.get((kind, name), 0) for name in Verdict.BINS]) for kind in ("disk", "ost")],
        "parts": SlowPart.objects.order_by("-slower_by"),
        "limits": current_site().slow_disks,
        "judged_at": max((latest for *_, latest in tallies), default=None),
    }
    return render(request, "slowdisks/slow_disks.html", context)


def replacements_page(request: HttpRequest) -> HttpResponse:
    error = ""
    if request.method == "POST":
        require_operator(request)
        action = replacements.dismiss if "dismiss" in request.POST else replacements.order
        try:
            action(int(request.POST.get("id", "")), str(request.user), request.POST.get("note", ""), timezone.now())
            return redirect("replacements")
        except (ValueError, Replacement.DoesNotExist) as refusal:
            error = str(refusal)
    past = Replacement.objects.exclude(status__in=Replacement.PENDING).select_related("disk", "slot", "new_disk")
    context = {
        "error": error,
        "steps": replacements.queue(current_site(), timezone.now()),
        "page": Paginator(past.order_by("-changed_at", "-id"), _ROWS_PER_PAGE).get_page(request.GET.get("page")),
    }
    return render(request, "slowdisks/replacements.html", context, status=400 if error else 200)
