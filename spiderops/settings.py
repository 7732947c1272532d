"""Django settings. All that varies comes from the environment, which `spiderops up` sets for its processes."""

import os
import secrets
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from spiderops.server_urls import database_options, redis_url

STATE_DIR = Path(os.environ.get("SPIDEROPS_STATE_DIR", "."))

_key_file = STATE_DIR / "secret-key"
# Without a state folder there are no sessions to keep, so any key will do.
SECRET_KEY = _key_file.read_text().strip() if _key_file.exists() else secrets.token_urlsafe(50)
# Health checks come by loopback, whatever the site's own names are.
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
ALLOWED_HOSTS += os.environ.get("SPIDEROPS_ALLOWED_HOSTS", "").replace(",", " ").split()


def _switch(name: str, default: str) -> bool:
    value = os.environ.get(name) or default
    if value not in ("0", "1"):
        raise ImproperlyConfigured(f"{name}: expected 0 or 1, not {value!r}")
    return value == "1"


if _switch("SPIDEROPS_PRODUCTION", "0") and _switch("SPIDEROPS_HTTPS", "1"):
    # A proxy ends TLS. A client that forges this header only spares itself the redirect.
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = ["^healthz$"]
    SECURE_HSTS_SECONDS = 30 * 86400
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True


def _database(url: str) -> dict[str, Any]:
    options: dict[str, Any] = {"connect_timeout": 5, "tcp_user_timeout": 30_000, **database_options(url)}
    return {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": options.pop("dbname", "spiderops"),
        "USER": options.pop("user", ""),
        "PASSWORD": options.pop("password", ""),
        "HOST": options.pop("host", ""),
        "PORT": options.pop("port", ""),
        "OPTIONS": options,
        "CONN_MAX_AGE": None,
        "CONN_HEALTH_CHECKS": True,
    }


DATABASES = {"default": _database(os.environ.get("DATABASE_URL", ""))}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.contrib.humanize",
    "django_htmx",
    "ninja",
    "spiderops.inventory",
    "spiderops.metrics",
    "spiderops.workload",
    "spiderops.polling",
    "spiderops.events",
    "spiderops.slowdisks",
    "spiderops.reports",
    "spiderops.surveys",
    "spiderops.safety",
    "spiderops.capacity",
    "spiderops.slowdowns",
    "spiderops.signatures",
    "spiderops.placement",
    "spiderops.grafana",
    "spiderops.notifications",
    "spiderops.alerts",
    "spiderops.nagios",
    "spiderops.whyslow",
    "spiderops.web",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "spiderops.web._middleware.SafetyMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "spiderops.web._middleware.AccessMiddleware",
]
ROOT_URLCONF = "spiderops.web.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "spiderops.web._context.installation",
                "spiderops.web.access.views.permissions",
            ],
            "builtins": ["spiderops.web._filters"],
        },
    }
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "login"
LOGIN_REDIRECT_URL = "overview"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
CSRF_FAILURE_VIEW = "spiderops.web.access.views.csrf_failure"
# Cookies ignore the port, and other Django sites on localhost use the default names.
SESSION_COOKIE_NAME = "spiderops_session"
CSRF_COOKIE_NAME = "spiderops_csrf"

STATIC_URL = "/static/"
_plotly = find_spec("plotly")
assert _plotly and _plotly.origin
STATICFILES_DIRS = [("plotly", Path(_plotly.origin).parent / "package_data")]
WHITENOISE_USE_FINDERS = True

USE_I18N = False
USE_TZ = True
TIME_ZONE = "UTC"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"spiderops": {"level": "INFO"}, "django.request": {"level": "ERROR"}},
}

CELERY_BROKER_URL = redis_url(os.environ.get("REDIS_URL", "")).replace("unix://", "redis+socket://", 1)
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
# By default each task connects anew, and a new PostgreSQL process has to map every page that it reads.
CELERY_DB_REUSE_MAX = 1000
CELERY_TASK_DEFAULT_QUEUE = "spiderops"
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
