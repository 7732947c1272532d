from django.http import HttpRequest, HttpResponse
from ninja import Query, Router
from ninja.errors import HttpError

from spiderops.nagios.configuration import CannotGenerate, Options, generate
from spiderops.site import current_site

router = Router(tags=["nagios"])


@router.get("/nagios/config")
def nagios_config(request: HttpRequest, options: Query[Options]) -> HttpResponse:
    """Host, service and dependency definitions for Nagios or Icinga 2, as text."""
    try:
        return HttpResponse(generate(current_site(), options), "text/plain; charset=utf-8")
    except CannotGenerate as error:
        raise HttpError(400, str(error)) from error
