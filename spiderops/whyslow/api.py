from django.http import HttpRequest
from ninja import Query, Router
from ninja.errors import HttpError

from spiderops.inventory.models import Component
from spiderops.whyslow._question import BadSpan, WhySlowQuery
from spiderops.whyslow._schemas import WhySlow

router = Router(tags=["jobs"])


@router.get("/why-slow", response=WhySlow)
def why_slow(request: HttpRequest, query: Query[WhySlowQuery]) -> WhySlow:
    """Whether the file systems were slower than usual in a span, and the likely reasons with their evidence."""
    try:
        return query.answer()
    except BadSpan as error:
        raise HttpError(400, str(error)) from error
    except Component.DoesNotExist as error:
        raise HttpError(404, str(error)) from error
