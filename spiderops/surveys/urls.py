from django.urls import path

from spiderops.surveys import _views

urlpatterns = [
    path("benchmarks", _views.overview, name="surveys"),
    path("benchmarks/<int:round_id>", _views.round_, name="survey-round"),
]
