from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from pydantic import ValidationError

from spiderops.inventory.models import Component
from spiderops.placement._advice import MOST_STRIPES
from spiderops.placement._question import PlacementQuery
from spiderops.rest import invalid_fields


def placement(request: HttpRequest) -> HttpResponse:
    filesystems = Component.objects.filter(kind="filesystem", retired_at=None).order_by("name")
    context: dict[str, Any] = {"filesystems": filesystems, "asked": request.GET, "most": MOST_STRIPES}
    status = 200
    try:
        if "filesystem" in request.GET:
            context["advice"] = PlacementQuery.model_validate(request.GET.dict()).answer()
    except ValidationError as error:
        context["error"], status = invalid_fields(error.errors()), 400
    except Component.DoesNotExist as error:
        context["error"], status = str(error), 404
    return render(request, "placement/placement.html", context, status=status)
