"""Django's settings, from the variables that docs/settings.md lists."""

import logging
import os
import re
import warnings
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from project import environment as env

os.environ.update(env.read_dotenv(Path(".env")) | os.environ)

HOME = env.data_folder("NIGHTCREW_HOME", "~/.nightcrew")
SECRET_KEY = env.text("NIGHTCREW_SECRET_KEY") or env.kept_secret(HOME / "secret-key")
SECRET_KEY_FALLBACKS = env.text("NIGHTCREW_OLD_SECRET_KEYS").split()
PLUGINS = env.items("NIGHTCREW_PLUGINS")

# Workers

LEASE_SECONDS = env.number("NIGHTCREW_LEASE_SECONDS") or 15
GRACE_SECONDS = env.number("NIGHTCREW_GRACE_SECONDS") or 200
MAX_QUEUED = int(env.number("NIGHTCREW_MAX_QUEUED") or 10_000)
_days = "NIGHTCREW_RETENTION_DAYS"
RETENTION_DAYS = None if env.text(_days).lower() == "forever" else min(env.number(_days) or 90, 36_500)
REDIS_URL = env.redis_url("REDIS_URL")
REDIS_TIMEOUTS = {"socket_timeout": 3, "socket_connect_timeout": 2}
BROKER_FOLDER = HOME / "broker"
FLOWER_AUTH = env.text("NIGHTCREW_FLOWER_AUTH")

# Models and the web

_connections = {
    name: {
        "base_url": env.url(f"{name.upper()}_BASE_URL", "http", "https"),
        "api_key": env.key(f"{name.upper()}_API_KEY"),
    }
    for name in ("openai", "anthropic")
}
for _name, _given_connection in _connections.items():
    if "@" in urlsplit(_given_connection["base_url"]).netloc:
        raise ImproperlyConfigured(f"Leave the login out of {_name.upper()}_BASE_URL: it is not kept secret.")
ENVIRONMENT_CONNECTIONS = {name: given for name, given in _connections.items() if any(given.values())}
ENVIRONMENT_MODELS = {
    "default": env.text("NIGHTCREW_MODEL"),
    **{
        role: env.text(f"NIGHTCREW_MODEL_{role.upper()}")
        for role in ("research", "demo", "visual", "pdf", "summary", "helper")
    },
}
DAILY_LIMITS = {unit: env.number(f"NIGHTCREW_DAILY_{unit.upper()}") for unit in ("tokens", "cost")}
USER_DAILY_LIMITS = {unit: env.number(f"NIGHTCREW_USER_DAILY_{unit.upper()}") for unit in ("tokens", "cost")}
RECORD_TRAFFIC = env.flag("NIGHTCREW_RECORD_TRAFFIC")

SEARCH = env.choice("NIGHTCREW_SEARCH", "", "searxng", "brave", "tavily")
SEARCH_URL = env.url("NIGHTCREW_SEARCH_URL", "http", "https")
SEARCH_KEY = env.key("NIGHTCREW_SEARCH_KEY")
if SEARCH and not (SEARCH_URL if SEARCH == "searxng" else SEARCH_KEY):
    _needed = "URL" if SEARCH == "searxng" else "KEY"
    raise ImproperlyConfigured(f"NIGHTCREW_SEARCH={SEARCH} needs NIGHTCREW_SEARCH_{_needed}.")
PRIVATE_HOSTS = env.hosts_with_ports("NIGHTCREW_PRIVATE_HOSTS")
CLI_ARGS = env.items("NIGHTCREW_CLI_ARGS")

# Workspaces and the sandbox

WORKSPACE_BYTES = env.megabytes("NIGHTCREW_WORKSPACE_MB", 1000)
SANDBOX = env.choice("NIGHTCREW_SANDBOX", "bubblewrap", "none")
SANDBOX_MEMORY_BYTES = env.megabytes("NIGHTCREW_SANDBOX_MEMORY_MB", 2000)
SANDBOX_PROCESSES = int(env.number("NIGHTCREW_SANDBOX_PROCESSES") or 256)
CHROMIUM = env.text("NIGHTCREW_CHROMIUM")
OCR_LANGUAGES = env.text("NIGHTCREW_OCR_LANGUAGES")
_cores = os.cpu_count() or 1
AT_ONCE = {
    kind: int(env.number(f"NIGHTCREW_MAX_{kind.upper()}") or usual) or 1
    for kind, usual in {"commands": 8 * _cores, "browsers": _cores, "ocr": _cores, "readers": _cores}.items()
}
COMMAND_WAIT_SECONDS = env.number("NIGHTCREW_COMMAND_WAIT_SECONDS") or 120

# The database

IDLE_TRANSACTION_SECONDS = 5  # after which a frozen process loses its locks
BLOCKING_THREADS = 8  # for tools and jobs that are not async. Each may hold a connection
DATABASES: dict[str, dict[str, Any]]
if env.text("DATABASE_URL"):
    _given = env.postgresql("DATABASE_URL")
    DATABASE_THREADS = int(env.number("NIGHTCREW_DATABASE_THREADS") or 3) or 1
    DATABASES = {
        "default": {
            "ENGINE": "project.postgresql",
            "NAME": _given.pop("dbname"),
            **{part.upper(): _given.pop(part, "") for part in ("user", "password", "host", "port")},
            "OPTIONS": {
                "connect_timeout": 3,
                "keepalives_idle": 10,
                "tcp_user_timeout": 20_000,
                **_given,
                "options": f"-c idle_in_transaction_session_timeout={IDLE_TRANSACTION_SECONDS}s "
                + _given.get("options", ""),
                # Giving up on reconnecting at once spares the next caller the pool's growing back-off.
                "pool": {
                    "min_size": 1,
                    "max_size": DATABASE_THREADS + BLOCKING_THREADS + 5,
                    "timeout": 3,
                    "reconnect_timeout": 1,
                },
            },
        }
    }
else:
    DATABASE_THREADS = 2
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": HOME / "nightcrew.sqlite3",
            "OPTIONS": {
                "transaction_mode": "IMMEDIATE",
                "timeout": 20,
                "init_command": "PRAGMA journal_mode=WAL",
            },
        }
    }
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# The web

PUBLIC_URL = env.url("NIGHTCREW_PUBLIC_URL", "http", "https").rstrip("/") or "http://127.0.0.1:8000"
API_URL = f"{PUBLIC_URL}/api/v1/"
RUN_SERIALIZER = "project.api.runs.RunSerializer"  # deliveries show a run as the API does
_public = urlsplit(PUBLIC_URL)
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", _public.hostname]
CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"]
PROXIES = env.items("NIGHTCREW_PROXIES") or ["127.0.0.1", "::1"]  # whose X-Forwarded-For is believed
if _public.scheme == "https":
    CSRF_COOKIE_SECURE = SESSION_COOKIE_SECURE = SECURE_SSL_REDIRECT = USE_X_FORWARDED_HOST = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_HOST = _public.netloc
    # A program has sent its token by then, so a redirect would protect nothing and turn a POST into a GET.
    SECURE_REDIRECT_EXEMPT = [r"^healthz$", r"^api/v1/(?!docs/)"]
    SECURE_HSTS_SECONDS = 180 * 86_400
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]  # HSTS for other hosts is not ours to set

CORS_ALLOWED_ORIGINS = [each.lower().removesuffix("/") for each in env.items("NIGHTCREW_CORS_ORIGINS")]
for _origin in CORS_ALLOWED_ORIGINS:
    if not re.fullmatch(r"[a-z][a-z0-9+.-]*://([a-z0-9_.-]+|\[[0-9a-f:]+\])(:\d+)?", _origin):
        raise ImproperlyConfigured(
            f"NIGHTCREW_CORS_ORIGINS lists origins like https://example.com, and {_origin!r} is not one."
        )
CORS_URLS_REGEX = r"^/api/"
CORS_ALLOW_HEADERS = ["accept", "authorization", "content-type", "idempotency-key", "last-event-id"]
CORS_EXPOSE_HEADERS = ["retry-after"]

REQUESTS_PER_MINUTE = int(env.number("NIGHTCREW_REQUESTS_PER_MINUTE") or 60_000) or 1
LOGINS_PER_MINUTE = int(env.number("NIGHTCREW_LOGINS_PER_MINUTE") or 10) or 1
DATA_UPLOAD_MAX_MEMORY_SIZE = 2_500_000
AUTHENTICATION_BACKENDS = ["project.logins.LimitedBackend"]

ROOT_URLCONF = "project.urls"
APPEND_SLASH = False  # the redirect would turn a POST into a GET
TIME_ZONE = "UTC"
USE_I18N = False

INSTALLED_APPS = [
    "project",
    "unfold",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "corsheaders",
    "django_celery_beat",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
    "jobs",
    "agents",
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
    "project.api.viewing.no_dns_prefetching",
    "project.api.problems.ProblemMiddleware",
]
TEMPLATES_FOLDER = Path(__file__).resolve().parent.parent / "templates"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [TEMPLATES_FOLDER / "pages"],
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

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "project.api.authentication.BearerAuthentication",
        "project.api.authentication.SignatureAuthentication",
    ],
    "DEFAULT_THROTTLE_CLASSES": ["project.api.throttling.PerMinute"],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": ["project.api.parsing.StorableJSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_PAGINATION_CLASS": "project.api.pagination.NewestFirst",
    "DEFAULT_SCHEMA_CLASS": "project.api.openapi.operations.Operation",
    "EXCEPTION_HANDLER": "project.api.problems.handle",
    "COERCE_DECIMAL_TO_STRING": False,
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Nightcrew",
    "DESCRIPTION": "Runs AI agents in the background. `nightcrew token NAME` makes a token.",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "COMPONENT_SPLIT_REQUEST": True,
    "POSTPROCESSING_HOOKS": [
        "drf_spectacular.hooks.postprocess_schema_enum_id_removal",
        "project.api.openapi.kinds.type_by_kind",
    ],
    "ENUM_GENERATE_CHOICE_DESCRIPTION": False,
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "defaultModelsExpandDepth": 0, "validatorUrl": None},
}
UNFOLD = {
    "SITE_TITLE": "Nightcrew",
    "SITE_HEADER": "Nightcrew",
    "SITE_SYMBOL": "bedtime",
    "SITE_URL": None,
    "SITE_FAVICONS": [{"rel": "icon", "href": f"{STATIC_URL}console/icon.svg"}],
    "STYLES": [f"{STATIC_URL}console/console.css"],
    "SCRIPTS": [f"{STATIC_URL}console/{name}.js" for name in ("live", "forms")],
    "SIDEBAR": {"navigation": "project.console.sidebar.navigation"},
    "DASHBOARD_CALLBACK": "project.console.home.dashboard",
}
FLOWER_URL = env.url("NIGHTCREW_FLOWER_URL", "http", "https") or "http://127.0.0.1:5555/"

LOG_FORMAT = env.choice("NIGHTCREW_LOG_FORMAT", "plain", "json")
logging.captureWarnings(LOG_FORMAT == "json")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"},
        "json": {"()": "project.logs.JsonFormatter"},
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": LOG_FORMAT}},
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
