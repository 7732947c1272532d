from django.urls import path

from spiderops.reports import views

urlpatterns = [
    path("reports", views.reports, name="reports"),
    path("reports/<int:report_id>.<form>", views.report, name="report"),
    path("failures", views.failures, name="failures"),
]
