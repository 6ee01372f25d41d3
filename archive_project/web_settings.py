"""What only the server needs. Every other verb starts faster without it."""

import logging
import secrets

from archive_project.settings import *  # noqa: F403
from archive_project.settings import INSTALLED_APPS as ARCHIVE_APPS

# Nothing that is signed outlives the process: access rests on owner.key.
SECRET_KEY = secrets.token_urlsafe()
ALLOWED_HOSTS = ["*"]  # `access` checks the host before Django sees a request.
ROOT_URLCONF = "archive_project.urls"

INSTALLED_APPS = [
    *ARCHIVE_APPS,
    "conversations.admin.apps.TablelessAdminConfig",
    "django.contrib.staticfiles",
    "django_htmx",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.common.CommonMiddleware",
    "archive_project.middleware.CookieCsrfMiddleware",
    "archive_project.middleware.headers",
    "django_htmx.middleware.HtmxMiddleware",
]
CSRF_COOKIE_NAME = "threadark_csrf"

STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True
WHITENOISE_ALLOW_ALL_ORIGINS = False


def _is_a_fault(record: logging.LogRecord) -> bool:
    """A browser that leaves a page cancels its request, and Python 3.14 logs that as an error."""
    return not (record.name == "asyncio" and str(record.msg).startswith("CancelledError exception in shielded future"))


LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"stderr": {"class": "logging.StreamHandler", "level": "ERROR", "filters": [_is_a_fault]}},
    "root": {"handlers": ["stderr"]},
}
