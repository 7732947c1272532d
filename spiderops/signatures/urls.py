from django.urls import path

from spiderops.signatures import _views

urlpatterns = [path("signatures", _views.signatures, name="signatures")]
