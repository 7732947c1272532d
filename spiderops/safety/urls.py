from django.urls import path

from spiderops.safety import _views

urlpatterns = [path("safe-offline", _views.safe_offline, name="safe-offline")]
