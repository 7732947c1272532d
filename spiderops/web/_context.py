from django.http import HttpRequest

from spiderops.inventory.models import Installation
from spiderops.site import current_site


def installation(request: HttpRequest) -> dict[str, object]:
    return {
        "site_name": current_site().name,
        "simulated": Installation.objects.exclude(simulated_site="").exists(),
    }
