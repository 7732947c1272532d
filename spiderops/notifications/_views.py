from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from spiderops.notifications import _health
from spiderops.notifications._test_button import enqueue_test
from spiderops.notifications.models import Notification
from spiderops.rest import require_operator
from spiderops.site import current_site

_ROWS_PER_PAGE = 50
_BADGES = {
    **dict.fromkeys(("ok", "delivered"), "ok"),
    **dict.fromkeys(("untried", "pending"), "unknown"),
    "retrying": "warning",
    **dict.fromkeys(("failing", "refused", "dropped"), "critical"),
}


def notifications(request: HttpRequest) -> HttpResponse:
    site, now = current_site(), timezone.now()
    if request.method == "POST":
        require_operator(request)
        name = request.POST.get("receiver", "")
        if name not in (each.name for each in site.receivers):
            raise Http404
        enqueue_test(site, [name], request.user.get_username())
        return redirect("notifications")
    page = Paginator(Notification.objects.order_by("-id"), _ROWS_PER_PAGE).get_page(request.GET.get("page"))
    context = {
        "now": now,
        "watchdog": site.watchdog.url and ("silent" if _health.pages_are_stuck(site, now) else "on"),
        "receivers": [(each, _BADGES[each.status]) for each in _health.receivers(site, now)],
        "page": page,
        "rows": [(row, _BADGES[row.status]) for row in page],
    }
    return render(request, "notifications/notifications.html", context)
