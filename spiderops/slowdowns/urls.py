from django.urls import path

from spiderops.slowdowns import _views

urlpatterns = [path("slowdowns", _views.slowdowns, name="slowdowns")]
