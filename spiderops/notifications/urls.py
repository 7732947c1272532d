from django.urls import path

from spiderops.notifications import _views

urlpatterns = [path("notifications", _views.notifications, name="notifications")]
