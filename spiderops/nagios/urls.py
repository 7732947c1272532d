from django.urls import path

from spiderops.nagios import _views

urlpatterns = [
    path("nagios/", _views.list_checks),
    path("nagios/<name>", _views.run_check),
    path("nagios/<name>/<path:scope>", _views.run_check),
]
