from django.http import HttpRequest
from ninja import Query, Router
from ninja.errors import HttpError

from spiderops.inventory.models import Component
from spiderops.placement._advice import Placement
from spiderops.placement._question import PlacementQuery

router = Router(tags=["jobs"])


@router.get("/placement", response=Placement)
def placement(request: HttpRequest, query: Query[PlacementQuery]) -> Placement:
    """OSTs for a new job or file. For a few minutes they count as busier, so that the next caller gets others."""
    try:
        return query.answer()
    except Component.DoesNotExist as error:
        raise HttpError(404, str(error)) from error
