from django.urls import path

from spiderops.events import _views

urlpatterns = [
    path("incidents", _views.incidents, name="incidents"),
    path("incidents/<int:incident_id>", _views.incident, name="incident"),
    path("logs", _views.logs, name="logs"),
    path("logs/tail", _views.tail, name="log-tail"),
    path("logs/kinds", _views.kinds, name="log-kinds"),
]
