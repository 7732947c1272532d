from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from spiderops.workload.jobs import describe


def job(request: HttpRequest) -> HttpResponse:
    name = request.GET.get("id", "")
    return render(request, "workload/job.html", {"job": describe([name], timezone.now())[name]})
