from django.urls import path

from spiderops.alerts import _views

urlpatterns = [
    path("alerts", _views.alerts, name="alerts"),
    path("alerts/<int:alert_id>", _views.alert, name="alert"),
    path("alerts/rules", _views.rules, name="alert-rules"),
    path("maintenance", _views.maintenance, name="maintenance"),
]
