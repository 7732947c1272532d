from django.contrib.auth.views import LogoutView
from django.urls import path

from spiderops.web._prometheus import exposition
from spiderops.web.access import views

urlpatterns = [
    path("login", views.Login.as_view(), name="login"),
    path("logout", LogoutView.as_view(), name="logout"),
    path("password", views.change_password, name="password"),
    path("accounts", views.accounts, name="accounts"),
    path("audit", views.audit_trail, name="audit"),
    path("api-docs", views.api_docs, name="api-docs"),
    path("metrics", exposition),
]
