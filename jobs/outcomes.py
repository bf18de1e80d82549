"""The exceptions that end or suspend a job, and the error codes that they carry."""

from datetime import datetime

from pydantic import BaseModel

ABORTED = "aborted"
PARENT_ENDED = "parent_ended"
CEILING = "ceiling"
PRECHECK = "precheck"
NO_NEWS, SOURCE = "no_news", "source"  # a watch has nothing new; its source is broken
HELD = "held"
NOT_CONNECTED = "not_connected"
DISABLED, PAUSED = "disabled", "paused"

# The status that a run ends with, for the error codes that do not mean failure.
STATUS_OF = {ABORTED: "aborted", PARENT_ENDED: "aborted", CEILING: "skipped", PRECHECK: "skipped"}
STATUS_OF |= {DISABLED: "skipped", PAUSED: "skipped", HELD: "skipped", NO_NEWS: "skipped"}
# Another try would end the same way or, for `lost`, might repeat a side effect.
NOT_RETRIED = {
    *STATUS_OF,
    *("budget", "limit", "steps", "stuck"),
    *("forbidden", "gone", "input", "not_configured", NOT_CONNECTED),
    *("goal", "lost", "output", "unmet"),
}


class Failed(Exception):
    """Ends the run with `{code, message}` as its error."""

    def __init__(self, code: str, message: str, result: BaseModel | None = None) -> None:
        super().__init__(message)
        self.error = {"code": code, "message": message}
        self.result = result.model_dump(mode="json") if result else None


class ChildFailed(Failed):
    """A child that the job was waiting for did not succeed. The job may catch this and carry on."""

    def __init__(self, key: str, error: dict[str, str], result: object) -> None:
        # A child whose outcome is unknown must not be started again by a retry of its parent.
        code = error["code"] if error["code"] in NOT_RETRIED - STATUS_OF.keys() else "children"
        super().__init__(code, f"{key} did not succeed: {error['message']}")
        self.child_error, self.child_result = error, result


class Wait(Exception):
    """Frees the slot until a time or, with none, until the run's children have ended.

    The job then starts from the top, so it must be resumable. A message for the run (`lifecycle.wake`)
    ends the wait early, unless `wakeable` is false. An abort always does.
    """

    def __init__(self, until: datetime | None = None, activity: str = "", *, wakeable: bool = True) -> None:
        self.until, self.activity, self.wakeable = until, activity, wakeable


class HandOver(BaseException):
    """The worker is shutting down. Like a cancellation, this passes through `except Exception`."""


class Fenced(BaseException):
    """Another attempt has taken the run over, so this one may write nothing more."""


class Refused(Exception):
    """A valid request that the current state does not allow."""
