from django.urls import path

from spiderops.capacity import _views

urlpatterns = [
    path("capacity", _views.capacity, name="capacity"),
    path("capacity/targets", _views.targets, name="capacity-targets"),
    path("capacity/owners", _views.owners, name="capacity-owners"),
    path("capacity/du", _views.du, name="capacity-du"),
    path("capacity/purge", _views.purge, name="capacity-purge"),
    path("capacity/balance", _views.balance, name="capacity-balance"),
]
