from django.urls import path

from spiderops.whyslow import _views

urlpatterns = [path("why-slow", _views.why_slow, name="why-slow")]
