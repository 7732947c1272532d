from django.urls import include, path, re_path

from spiderops.web import _site_views, views
from spiderops.web.api import api, not_found

urlpatterns = [
    path("", views.overview, name="overview"),
    path("status", views.status, name="status"),
    path("problems", views.problems, name="problems"),
    path("components", views.components, name="components"),
    path("components/<int:component_id>", views.component, name="component"),
    path("components/<int:component_id>/events", views.component_events, name="component-events"),
    path("search", views.search, name="search"),
    path("heat-map", _site_views.heat_map, name="heat-map"),
    path("enclosures", _site_views.enclosures, name="enclosures"),
    path("fabric", _site_views.fabric, name="fabric"),
    path("", include("spiderops.events.urls")),
    path("sources", views.sources, name="sources"),
    path("", include("spiderops.slowdisks.urls")),
    path("", include("spiderops.reports.urls")),
    path("", include("spiderops.surveys.urls")),
    path("", include("spiderops.safety.urls")),
    path("", include("spiderops.alerts.urls")),
    path("", include("spiderops.capacity.urls")),
    path("", include("spiderops.workload.urls")),
    path("", include("spiderops.slowdowns.urls")),
    path("", include("spiderops.whyslow.urls")),
    path("", include("spiderops.signatures.urls")),
    path("", include("spiderops.placement.urls")),
    path("", include("spiderops.web._access_urls")),
    path("healthz", views.healthz),
    path("", include("spiderops.nagios.urls")),
    path("", include("spiderops.notifications.urls")),
    path("api/v1/", api.urls),
    re_path("^api/", not_found),
]
