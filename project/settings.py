"""The stand-alone project's settings, from the variables that docs/settings.md lists."""

import logging
import os
import re
import warnings
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from jobs.defaults import Settings
from project.standalone import environment as env

os.environ.update(env.read_dotenv(Path(".env")) | os.environ)

_home = env.data_folder("NIGHTCREW_HOME", "~/.nightcrew")
SECRET_KEY = env.text("NIGHTCREW_SECRET_KEY") or env.kept_secret(_home / "secret-key")
SECRET_KEY_FALLBACKS = env.text("NIGHTCREW_OLD_SECRET_KEYS").split()
NIGHTCREW = {"stand_alone": True, "home": _home, **env.nightcrew_settings()}

# The database

DATABASES: dict[str, dict[str, Any]]
if env.text("DATABASE_URL"):
    _given = env.postgresql("DATABASE_URL")
    DATABASES = {
        "default": {
            "ENGINE": "project.postgresql",
            "NAME": _given.pop("dbname"),
            **{part.upper(): _given.pop(part, "") for part in ("user", "password", "host", "port")},
            "DISABLE_SERVER_SIDE_CURSORS": True,  # PgBouncer would send the next fetch to another connection
            "OPTIONS": {
                "connect_timeout": 3,
                "keepalives_idle": 10,
                "tcp_user_timeout": 20_000,
                **_given,
                # Giving up on reconnecting at once spares the next caller the pool's growing back-off.
                "pool": {
                    "min_size": 1,
                    "max_size": max(16, NIGHTCREW.get("database_threads", 0) + 13),
                    "timeout": 3,
                    "reconnect_timeout": 1,
                },
            },
        }
    }
else:
    NIGHTCREW["database_threads"] = 2
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": _home / "nightcrew.sqlite3",
            "OPTIONS": {
                "transaction_mode": "IMMEDIATE",
                "timeout": 20,
                "init_command": "PRAGMA journal_mode=WAL",
            },
        }
    }

# The web

_public = urlsplit(NIGHTCREW.get("public_url", Settings.public_url))
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", _public.hostname]
CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"]
if _public.scheme == "https":
    CSRF_COOKIE_SECURE = SESSION_COOKIE_SECURE = SECURE_SSL_REDIRECT = USE_X_FORWARDED_HOST = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_HOST = _public.netloc
    # A program has sent its token by then, so a redirect would protect nothing and turn a POST into a GET.
    SECURE_REDIRECT_EXEMPT = [r"^healthz$", r"^api/v1/(?!docs/)", r"^mcp/?$", r"^v1/"]
    SECURE_HSTS_SECONDS = 180 * 86_400
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]  # HSTS for other hosts is not ours to set

CORS_ALLOWED_ORIGINS = [each.lower().removesuffix("/") for each in env.items("NIGHTCREW_CORS_ORIGINS")]
for _origin in CORS_ALLOWED_ORIGINS:
    if not re.fullmatch(r"[a-z][a-z0-9+.-]*://([a-z0-9_.-]+|\[[0-9a-f:]+\])(:\d+)?", _origin):
        raise ImproperlyConfigured(
            f"NIGHTCREW_CORS_ORIGINS lists origins like https://example.com, and {_origin!r} is not one."
        )
CORS_URLS_REGEX = r"^/(api/|v1/|mcp/?$)"
CORS_ALLOW_HEADERS = [
    *("accept", "authorization", "content-type", "idempotency-key", "if-match", "last-event-id"),
    *("mcp-method", "mcp-name", "mcp-protocol-version", "traceparent", "tracestate"),
]
CORS_EXPOSE_HEADERS = ["etag", "retry-after"]

DATA_UPLOAD_MAX_MEMORY_SIZE = 2_500_000
AUTHENTICATION_BACKENDS = ["project.standalone.logins.LimitedBackend"]

ROOT_URLCONF = "project.urls"
APPEND_SLASH = False  # the redirect would turn a POST into a GET
TIME_ZONE = "UTC"
USE_I18N = False

INSTALLED_APPS = [
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "corsheaders",
    "django_celery_beat",
    "drf_spectacular",
    # What any project needs, to hold Nightcrew.
    "unfold.apps.BasicAppConfig",
    "drf_spectacular_sidecar",
    "jobs",
    "agents",
    "project",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "corsheaders.middleware.CorsMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "project.api.support.body_limits.refusing",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True
warnings.filterwarnings("ignore", "StreamingHttpResponse must consume synchronous")  # WhiteNoise under ASGI

SPECTACULAR_SETTINGS = {"DEFAULT_GENERATOR_CLASS": "project.api.openapi.generator.Generator"}

_log_format = env.choice("NIGHTCREW_LOG_FORMAT", "plain", "json")
logging.captureWarnings(_log_format == "json")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"},
        "json": {"()": "project.standalone.logs.JsonFormatter"},
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": _log_format}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "celery.worker.control": {"level": "ERROR"},  # misses a result backend at each revoke
        "django": {"level": "ERROR"},
        "flower.inspector": {"level": "ERROR"},
        "jobs": {"level": "INFO"},
        "project": {"level": "INFO"},
        "psycopg.pool": {"level": "ERROR"},
    },
}
