"""The forms call the REST routes, so that both check and do the same."""

from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from ninja.errors import HttpError
from pydantic import ValidationError

from spiderops.alerts import api
from spiderops.alerts.checks import rules_of
from spiderops.alerts.models import Alert, Evaluation, Silence
from spiderops.inventory.models import Maintenance
from spiderops.rest import invalid_fields
from spiderops.site import current_site

_Actions = Mapping[str, Callable[[dict[str, Any]], object]]

_ROWS_PER_PAGE = 50
_ENDED_SHOWN = timedelta(days=7)


def _page(request: HttpRequest, template: str, actions: _Actions, context: dict[str, Any]) -> HttpResponse:
    if request.method != "POST":
        return render(request, template, context | {"given": request.GET})
    try:
        if action := actions.get(request.POST.get("action", "")):
            action(request.POST.dict())
            return redirect(request.path)
        error = "expected one of this page's buttons"
    except ValidationError as invalid:
        error = invalid_fields(invalid.errors())
    except (HttpError, ValueError) as refused:
        error = str(refused)
    return render(request, template, context | {"given": request.POST, "error": error}, status=400)


def alerts(request: HttpRequest) -> HttpResponse:
    resolved = Alert.objects.exclude(resolved_at=None).filter(merged_into=None).order_by("-resolved_at")
    context = {
        "open": Alert.objects.filter(resolved_at=None).defer("symptoms").order_by("urgency", "-id"),
        "page": Paginator(resolved.defer("symptoms"), _ROWS_PER_PAGE).get_page(request.GET.get("page")),
        "evaluated_at": Evaluation.objects.values_list("finished_at", flat=True).first(),
        "has_receivers": bool(current_site().receivers),
    }
    return render(request, "alerts/alerts.html", context)


def alert(request: HttpRequest, alert_id: int) -> HttpResponse:
    shown = api.get_alert(request, alert_id)
    context = {
        "alert": shown,
        "rule": rules_of(current_site()).get(shown.rule),
        "history": shown.history.order_by("-id"),
    }
    actions = {"acknowledge": lambda given: api.acknowledge_alert(request, alert_id, api.Acknowledgement(**given))}
    return _page(request, "alerts/alert.html", actions, context)


def rules(request: HttpRequest) -> HttpResponse:
    return render(
        request, "alerts/rules.html", {"rules": api.all_rules(), "overrides": current_site().alerts.overrides}
    )


def maintenance(request: HttpRequest) -> HttpResponse:
    now = timezone.now()
    actions: _Actions = {
        "open": lambda given: api.open_window(request, api.WindowIn(**given)),
        "close": lambda given: api.close_window(request, int(given.get("id", ""))),
        "silence": lambda given: api.create_silence(request, api.SilenceIn(**given)),
        "end": lambda given: api.end_silence(request, int(given.get("id", ""))),
    }
    context = {
        "now": now,
        "windows": Maintenance.objects.filter(until__gt=now - _ENDED_SHOWN).order_by("-until"),
        "silences": Silence.objects.filter(until__gt=now - _ENDED_SHOWN).order_by("-until"),
        "rules": sorted(rules_of(current_site())),
    }
    return _page(request, "alerts/maintenance.html", actions, context)
