"""Django settings. All that varies comes from the environment, which `spiderops up` sets for its processes."""

import os
import secrets
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from psycopg.conninfo import conninfo_to_dict

STATE_DIR = Path(os.environ.get("SPIDEROPS_STATE_DIR", "."))

_key_file = STATE_DIR / "secret-key"
# Without a state folder there are no sessions to keep, so any key will do.
SECRET_KEY = _key_file.read_text().strip() if _key_file.exists() else secrets.token_urlsafe(50)
ALLOWED_HOSTS = os.environ.get("SPIDEROPS_ALLOWED_HOSTS", "localhost,127.0.0.1,[::1]").split(",")


def _database(url: str) -> dict[str, Any]:
    options: dict[str, Any] = {"connect_timeout": 5, "tcp_user_timeout": 30_000, **conninfo_to_dict(url)}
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
    "spiderops.inventory",
    "spiderops.metrics",
    "spiderops.polling",
    "spiderops.events",
    "spiderops.slowdisks",
    "spiderops.reports",
    "spiderops.surveys",
    "spiderops.safety",
    "spiderops.capacity",
    "spiderops.grafana",
    "spiderops.notifications",
    "spiderops.alerts",
    "spiderops.nagios",
    "spiderops.web",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "spiderops.web._middleware.SafetyMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "spiderops.web._middleware.AccessMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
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
            ],
            "builtins": ["spiderops.web._filters"],
        },
    }
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "login"
LOGIN_REDIRECT_URL = "overview"
AUTH_PASSWORD_VALIDATORS = [{"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"}]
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

CELERY_BROKER_URL = os.environ.get("REDIS_URL", "").replace("unix://", "redis+socket://", 1)
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_DEFAULT_QUEUE = "spiderops"
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
