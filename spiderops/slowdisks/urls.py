from django.urls import path

from spiderops.slowdisks import views

urlpatterns = [
    path("slow-disks", views.slow_disks, name="slow-disks"),
    path("replacements", views.replacements_page, name="replacements"),
]
