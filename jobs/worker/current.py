"""The run on whose behalf the code is working, for the log."""

from contextvars import ContextVar

current_run: ContextVar[str] = ContextVar("current_run", default="")
