from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from django.utils import timezone
from ninja import Router
from ninja.errors import HttpError

from spiderops.inventory.models import Component
from spiderops.safety._question import CannotAsk, OfflineAnswer, answer

router = Router(tags=["safety"])


@router.get("/components/{int:component_id}/safe-offline", response=OfflineAnswer)
def safe_offline(request: HttpRequest, component_id: int) -> OfflineAnswer:
    """What would lose redundancy or service without this disk, slot, enclosure, controller, array or server."""
    try:
        return answer(get_object_or_404(Component, id=component_id), timezone.now())
    except CannotAsk as error:
        raise HttpError(400, str(error)) from error
