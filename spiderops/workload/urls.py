from django.urls import path

from spiderops.workload import _views

urlpatterns = [
    path("jobs", _views.jobs, name="jobs"),
    path("jobs/top", _views.top, name="jobs-top"),
    path("jobs/busiest", _views.busiest, name="jobs-busiest"),
    path("jobs/runs", _views.runs, name="jobs-runs"),
    path("jobs/job", _views.job, name="job"),
    path("jobs/job/work", _views.job_work, name="job-work"),
]
