import json
import logging
from datetime import UTC, datetime

from jobs.worker.database import current_run


class JsonFormatter(logging.Formatter):
    """One object a line, with the id of the run that the code was working for."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": record.getMessage(),
            "run": current_run.get() or None,
            "pid": record.process,
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line)
