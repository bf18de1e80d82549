"""Nightcrew's settings, each with its type and its default. This needs no Django, unlike `jobs.conf`."""

import os
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

MEGABYTE = 1_000_000
CORES = os.cpu_count() or 1


def _has_trace_endpoint() -> bool:
    def given(name: str) -> str:
        return os.environ.get(f"OTEL_{name}", "").strip().lower()

    is_off = given("SDK_DISABLED") == "true" or "otlp" not in (given("TRACES_EXPORTER") or "otlp")
    return not is_off and bool(given("EXPORTER_OTLP_ENDPOINT") or given("EXPORTER_OTLP_TRACES_ENDPOINT"))


@dataclass
class Settings:
    """A stand-alone installation reads each from NIGHTCREW_ and its name, as docs/settings.md says."""

    stand_alone: bool = False  # the Django project is Nightcrew's own, with its users and its periodic rows
    home: Path = field(default_factory=lambda: Path.home() / ".nightcrew")
    plugins: Collection[str] = ()
    retention_days: float | None = 90  # None keeps runs for ever
    tracing: bool = field(default_factory=_has_trace_endpoint)
    ping_url: str = field(default="", repr=False)  # an outside monitor's, and a secret

    # Workers
    redis_url: str = ""
    lease_seconds: float = 15
    grace_seconds: float = 200
    max_queued: int = 10_000
    database_threads: int = 3
    blocking_threads: int = 8  # for tools and jobs that are not async. Each may hold a connection
    idle_transaction_seconds: float = 5  # after which a frozen process loses its locks
    max_commands: int = 8 * CORES
    max_browsers: int = CORES
    max_ocr: int = CORES
    max_readers: int = CORES

    # Models and the web
    connections: dict[str, dict[str, str]] = field(default_factory=dict)  # base_url and api_key, by name
    models: dict[str, str] = field(default_factory=dict)  # connection/model, by role
    # Tokens and cost. Without "cost" the default ceiling applies, and None lifts it.
    daily_limits: dict[str, float | None] = field(default_factory=dict)
    user_daily_limits: dict[str, float | None] = field(default_factory=dict)
    subject_daily_limits: dict[str, float | None] = field(default_factory=lambda: {"tokens": 1_000_000})
    record_traffic: bool = False
    search: str = ""
    search_url: str = ""
    search_key: str = ""
    private_hosts: Collection[tuple[str, int]] = ()
    cli_args: Collection[str] = ()

    # Workspaces and the sandbox
    workspace_bytes: int = 1000 * MEGABYTE
    sandbox: str = "bubblewrap"
    sandbox_memory_bytes: int = 2000 * MEGABYTE
    sandbox_processes: int = 256
    command_wait_seconds: float = 120
    chromium: str = ""
    ocr_languages: str = ""

    # The web server
    public_url: str = "http://127.0.0.1:8000"
    proxies: Collection[str] = ("127.0.0.1", "::1")  # whose X-Forwarded-For is believed
    requests_per_minute: int = 60_000
    logins_per_minute: int = 10
    flower_url: str = "http://127.0.0.1:5555/"
    flower_auth: str = ""

    def __post_init__(self) -> None:
        self.home, self.public_url = Path(self.home).expanduser().resolve(), self.public_url.rstrip("/")
