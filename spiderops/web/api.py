"""/api/v1/: each app's routes, with one error format."""

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from ninja import NinjaAPI
from ninja.errors import HttpError, ValidationError
from ninja.security import HttpBearer, SessionAuth

from spiderops.alerts.api import router as alerts
from spiderops.capacity.api import router as capacity
from spiderops.events.api import router as events
from spiderops.inventory.api import router as inventory
from spiderops.metrics.api import router as metrics
from spiderops.metrics.tallies_api import router as tallies
from spiderops.nagios.api import router as nagios
from spiderops.notifications.api import router as notifications
from spiderops.polling.api import router as polling
from spiderops.reports.api import router as reports
from spiderops.safety.api import router as safety
from spiderops.slowdisks.api import router as slowdisks
from spiderops.surveys.api import router as surveys
from spiderops.web._console_api import router as console


class _Bearer(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> object:
        """The middleware has checked the token. This spares it the CSRF check that a session gets."""
        return request.user.is_authenticated and request.user


# The stock documentation page loads its scripts from the internet, which many sites cannot reach.
api = NinjaAPI(title="SpiderOps", version="1", auth=[_Bearer(), SessionAuth()], docs_url=None)
for _router in (
    alerts,
    capacity,
    console,
    events,
    inventory,
    metrics,
    nagios,
    notifications,
    polling,
    reports,
    safety,
    slowdisks,
    surveys,
    tallies,
):
    api.add_router("", _router)


@api.exception_handler(HttpError)
def _refused(request: HttpRequest, error: HttpError) -> HttpResponse:
    return JsonResponse({"error": str(error)}, status=error.status_code)


@api.exception_handler(PermissionDenied)
def _forbidden(request: HttpRequest, error: PermissionDenied) -> HttpResponse:
    return JsonResponse({"error": str(error)}, status=403)


@api.exception_handler(Http404)
def not_found(request: HttpRequest, error: Http404 | None = None) -> HttpResponse:
    return JsonResponse({"error": "not found; /api/v1/openapi.json lists the routes"}, status=404)


@api.exception_handler(ValidationError)
def _invalid(request: HttpRequest, error: ValidationError) -> HttpResponse:
    return JsonResponse({"error": "; ".join(f"{each['loc'][-1]}: {each['msg']}" for each in error.errors)}, status=400)
