"""A run's logs in the data folder: its processes' output, and its traffic with models."""

from pathlib import Path

from jobs.conf import conf
from jobs.models import Run

MAX_LOG_BYTES = 16_000_000


def log_path(run: Run, suffix: str = "log") -> Path:
    return conf.home / "logs" / f"{run.pk}.{suffix}"


def append_to_log(path: Path, text: str) -> bool:
    """Append the text, up to the log's size limit. Return whether there is room for more."""
    path.parent.mkdir(exist_ok=True)
    with path.open("ab") as log:
        data, room = text.encode(), MAX_LOG_BYTES - log.tell()
        if len(data) > room >= 0:
            note = f"\n[The log ends here, at its limit of {MAX_LOG_BYTES // 10**6} MB.]\n"
            data = (data[:room].decode(errors="ignore") + note).encode()
        return room >= 0 and bool(log.write(data)) and log.tell() <= MAX_LOG_BYTES


def traffic_path(run: Run) -> Path:
    return log_path(run, "traffic.jsonl")
