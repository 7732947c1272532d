from typing import Any, TypeVar, get_args

from django import forms
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from collectors.listings import clean_path
from spiderops.capacity import _listings, _outlook, _owners, _projects, _purge_plans
from spiderops.capacity._schemas import OwnerOrder, OwnerType, PurgePlan
from spiderops.capacity._tree import parent_of
from spiderops.capacity._wording import name_text, quoted
from spiderops.capacity.api import asked_path
from spiderops.capacity.models import Listing
from spiderops.site import current_site

T = TypeVar("T")

_ROWS = 50
_CHILDREN = 200
_ORDER_LABELS = {"bytes": "Size", "inodes": "Files", "growth": "Growth", "limit": "Nearest to a limit"}


class _NewProject(forms.Form):
    terabytes = forms.FloatField(min_value=0, max_value=1e9)
    gigabytes_per_second = forms.FloatField(min_value=0, max_value=1e9, required=False)


def _choice(request: HttpRequest, name: str, choices: tuple[T, ...]) -> T:
    return next((each for each in choices if each == request.GET.get(name)), choices[0])


def _filesystems(request: HttpRequest) -> dict[str, Any]:
    names = [each.name for each in _outlook.outlooks()]
    return {"filesystems": names, "filesystem": _choice(request, "filesystem", ("", *names))}


def capacity(request: HttpRequest) -> HttpResponse:
    resource = _choice(request, "resource", ("space", "inodes"))
    cards = [
        (each, each.gauges[resource], _outlook.chart(each, resource))
        for each in _outlook.outlooks()
        if resource in each.gauges
    ]
    return render(request, "capacity/capacity.html", {"cards": cards, "resource": resource})


def targets(request: HttpRequest) -> HttpResponse:
    site, context = current_site(), _filesystems(request)
    kind = _choice(request, "kind", ("ost", "mdt"))
    found = _outlook.targets(site, timezone.now(), component__kind=kind)
    found = [each for each in found if context["filesystem"] in ("", each.filesystem)]
    page = Paginator(found, _ROWS // 2).get_page(request.GET.get("page"))
    rows = [
        (each, _outlook.target_forecast(each, site).gauges.get("space" if kind == "ost" else "inodes")) for each in page
    ]
    context |= {"page": page, "rows": rows, "kind": kind, "marks": _outlook.marks(site)}
    return render(request, "capacity/targets.html", context)


def owners(request: HttpRequest) -> HttpResponse:
    context = _filesystems(request)
    type_, order = _choice(request, "type", get_args(OwnerType)), _choice(request, "order", get_args(OwnerOrder))
    page = Paginator(_owners.owners(context["filesystem"], type_, order), _ROWS).get_page(request.GET.get("page"))
    context |= {"page": page, "type": type_, "types": get_args(OwnerType), "order": order, "orders": _ORDER_LABELS}
    context["is_partial"] = any(each.unknown_targets for each in page)
    return render(request, "capacity/owners.html", context)


def du(request: HttpRequest) -> HttpResponse:
    site, now = current_site(), timezone.now()
    asked = asked_path(request)
    path = clean_path(asked) if asked else _listings.common_root()
    found = _listings.directory_usage(path, _CHILDREN, site, now)
    crumbs: list[tuple[str, str]] = []
    above = path if found else None
    while above:
        crumbs.insert(0, (name_text(above.rpartition(b"/")[2] or above), quoted(above)))
        above = parent_of(above)
    context = {
        "path": name_text(path),
        "usage": found,
        "treemap": found and found.model_dump(mode="json"),
        "crumbs": crumbs,
        "listings": found.listings if found else _listings.all_listings(site, now),
    }
    return render(request, "capacity/du.html", context, status=404 if asked and not found else 200)


def purge(request: HttpRequest) -> HttpResponse:
    site = current_site()
    cards: list[tuple[str, PurgePlan | None, str]] = []
    for listing in Listing.objects.order_by("filesystem"):
        try:
            cards.append((listing.filesystem, _purge_plans.purge_plan(listing, site, timezone.now()), ""))
        except _listings.Refusal as error:
            cards.append((listing.filesystem, None, str(error)))
    context = {"cards": cards, "settings": site.capacity, "days": site.capacity.purge_after / 86400, "shown": _ROWS}
    return render(request, "capacity/purge.html", context)


def balance(request: HttpRequest) -> HttpResponse:
    site, form = current_site(), _NewProject(request.GET or None)
    context: dict[str, Any] = {"balance": _projects.balance(site), "form": form}
    if form.is_valid():
        size, bandwidth = form.cleaned_data["terabytes"], form.cleaned_data["gigabytes_per_second"] or 0
        context["placements"] = _projects.placements(size * 1e12, bandwidth * 1e9, site)
    return render(request, "capacity/balance.html", context)
