from django.urls import path

from spiderops.workload import _views

urlpatterns = [path("jobs/job", _views.job, name="job")]
