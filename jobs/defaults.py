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
    """A stand-alone installation reads each from NIGHTCREW_ and its name, or from the variables it names.

    `make docs` makes the table in docs/settings.md of the fields that have a docstring.
    """

    stand_alone: bool = False  # the Django project is Nightcrew's own, with its users and its periodic rows
    home: Path = field(default_factory=lambda: Path.home() / ".nightcrew")
    """the data folder, by default `~/.nightcrew`"""
    plugins: Collection[str] = ()
    """modules that [add jobs and tools](extending.md)"""
    retention_days: float | None = 90  # None keeps runs for ever
    """how long ended runs are kept, or `forever`"""
    tracing: bool = field(default_factory=_has_trace_endpoint)
    ping_url: str = field(default="", repr=False)  # a secret
    """an [outside monitor's](monitoring.md) address, called each minute"""

    # Workers
    redis_url: str = ""
    """`REDIS_URL`: `redis://host:6379/0`, or `rediss://`. Without it, queues are in the data folder"""
    lease_seconds: float = 15
    """how long a silent worker keeps its runs. Give all workers the same"""
    grace_seconds: float = 200
    """how long a stopping worker waits for its runs. In `dev` it is 5"""
    max_queued: int = 10_000
    """one user's queued runs, and as many chat turns. More are refused, or skipped as `backlog`"""
    database_threads: int = 3
    """a worker's threads for PostgreSQL. More help only if it is far away"""
    blocking_threads: int = 8  # for tools and jobs that are not async. Each may hold a connection
    idle_transaction_seconds: float = 5  # after which a frozen process loses its locks
    max_commands: int = 8 * CORES
    """a worker's commands at once"""
    max_browsers: int = CORES
    """its browsers"""
    max_ocr: int = CORES
    """its OCR processes"""
    max_readers: int = CORES
    """its readers of pages, PDFs, images and schemas"""

    # Models and the web
    connections: dict[str, dict[str, str]] = field(default_factory=dict)  # base_url and api_key, by name
    models: dict[str, str] = field(default_factory=dict)  # by role
    """`NIGHTCREW_MODEL`: the model, as `connection/model`. For one role, add `_RESEARCH`, `_DEMO`, `_VISUAL`,
    `_PDF`, `_SUMMARY` or `_HELPER` to the name"""
    # Tokens and cost. Without "cost" the default ceiling applies, and None lifts it.
    daily_limits: dict[str, float | None] = field(default_factory=dict)
    """`NIGHTCREW_DAILY_TOKENS`, `NIGHTCREW_DAILY_COST`: the installation's [limits](limits.md) for a UTC day.
    The cost is $25 unless you set it, or write `none`"""
    user_daily_limits: dict[str, float | None] = field(default_factory=dict)
    """`NIGHTCREW_USER_DAILY_TOKENS`, `NIGHTCREW_USER_DAILY_COST`: each user's"""
    subject_daily_limits: dict[str, float | None] = field(default_factory=lambda: {"tokens": 1_000_000})
    """`NIGHTCREW_SUBJECT_DAILY_TOKENS`, `NIGHTCREW_SUBJECT_DAILY_COST`:
    each [customer's](embedding.md#usage-and-ceilings)"""
    record_traffic: bool = False
    """`true` keeps each run's raw provider traffic"""
    search: str = ""
    """the [search provider](research.md): `searxng`, `brave` or `tavily`"""
    search_url: str = ""
    """its address"""
    search_key: str = ""
    """its key"""
    private_hosts: Collection[tuple[str, int]] = ()
    """each `host:port` that is not public, but that fetches, webhooks, OAuth and the sandbox may reach"""
    cli_args: Collection[str] = ()
    """the flags that an [agent CLI](commands.md) may be given in `extra_args`, or `*`"""

    # Workspaces and the sandbox
    workspace_bytes: int = 1000 * MEGABYTE
    """`NIGHTCREW_WORKSPACE_MB`: a workspace's size limit"""
    sandbox: str = "bubblewrap"
    """`none` runs agents' commands [on the host](security.md#the-sandbox)"""
    sandbox_memory_bytes: int = 2000 * MEGABYTE
    """`NIGHTCREW_SANDBOX_MEMORY_MB`: a command's memory"""
    sandbox_processes: int = 256
    """a command's processes"""
    command_wait_seconds: float = 120
    """how long `run_command` waits before it goes to the background"""
    chromium: str = ""
    """the browser, if it is not on `PATH`"""
    ocr_languages: str = ""
    """tesseract's languages, such as `eng+deu`"""

    # The web server
    public_url: str = "http://127.0.0.1:8000"
    """the address that people use, for allowed hosts, links and callbacks"""
    proxies: Collection[str] = ("127.0.0.1", "::1")
    """the addresses or networks whose `X-Forwarded-For` is trusted"""
    requests_per_minute: int = 60_000
    """by one user, one run's token, or one address with no token"""
    logins_per_minute: int = 10
    """failures from one address. One name is allowed five times as many"""
    flower_url: str = "http://127.0.0.1:5555/"
    """the console's link to Flower"""
    flower_auth: str = ""
    """Flower's `user:password`, by default made in the data folder"""

    def __post_init__(self) -> None:
        self.home, self.public_url = Path(self.home).expanduser().resolve(), self.public_url.rstrip("/")
