from django.urls import path

from spiderops.placement import _views

urlpatterns = [path("placement", _views.placement, name="placement")]
