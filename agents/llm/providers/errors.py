"""Classifying a provider's errors, whatever their format and wording."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal

import aiohttp

from agents.llm.types import Endpoint
from jobs.network import retry_after
from jobs.text.excerpts import head_and_tail

# `refused` may go better with another model. A bad `key` needs the operator.
Kind = Literal["passing", "timeout", "no_answer", "overflow", "key", "refused"]

OVERFLOW = re.compile(
    r"context[ _]?(length|window|size|limit)|exceed the configured limit of \d+ tokens"
    r"|maximum model length|request.too.large"
    r"|prompt (is )?too long|input token count .* exceeds|reduce the length of the messages",
    re.IGNORECASE,
)
# A request that is larger than a whole minute's allowance never passes.
OVER_THE_RATE = re.compile(r"request too large", re.IGNORECASE)
BAD_KEY = re.compile(
    r"api.key.(not.valid|invalid|expired)|invalid.api.key|authentication_error", re.IGNORECASE
)
SPENT = re.compile(r"insufficient_quota|PerDay|billing_error")
# Errors that come inside a stream, with no status, and would come again.
INVALID = re.compile(r'invalid_(request_error|prompt|image)|"code": "\w*(image|policy|residency)')
PASSING_STATUSES = (408, 409, 429)
# A rate limit that comes inside a stream has no headers: "Please try again in 1m6.2s."
SPAN = re.compile(r"(\d+(?:\.\d+)?) ?(ms|milliseconds?|seconds?|minutes?|hours?|[smh])(?![a-z]) ?")
WAIT = re.compile(rf"(?:try again|retry) (?:in|after) ((?:{SPAN.pattern})+)")


class ProviderError(Exception):
    def __init__(self, message: str, kind: Kind, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.kind, self.retry_after = kind, retry_after


def refusal(status: int | None, body: object, headers: Mapping[str, str]) -> ProviderError:
    """Build the error for a response. `status` is None if the error came inside a successful one."""
    error, whole = _innermost(body), json.dumps(body, default=str)
    code = error.get("code") if isinstance(error, dict) else None
    status = status or (code if isinstance(code, int) else None)
    message = f"HTTP {status}: {_words(error)}" if status else _words(error)
    status = status or (429 if code == "rate_limit_exceeded" else None)
    return ProviderError(message, _kind(status, whole), _retry_after(headers, whole))


def _kind(status: int | None, whole: str) -> Kind:
    if status == 401 or BAD_KEY.search(whole):
        return "key"
    if (OVER_THE_RATE if status == 429 else OVERFLOW).search(whole):
        return "overflow"
    if SPENT.search(whole) or (status is None and INVALID.search(whole) and "tool_use" not in whole):
        return "refused"
    # Groq blames the request when its own model has written a broken call.
    passing = status is None or status in PASSING_STATUSES or status >= 500 or "tool_use_failed" in whole
    return "passing" if passing else "refused"


def _innermost(body: Any) -> Any:
    if isinstance(body, list) and body:
        return _innermost(body[0])
    return _innermost(body["error"]) if isinstance(body, dict) and body.get("error") else body


def _words(error: Any) -> str:
    if not isinstance(error, dict):
        return str(error or "no reason given")
    upstream = error["metadata"].get("raw") if isinstance(error.get("metadata"), dict) else None
    return " ".join(str(part) for part in (error.get("message") or json.dumps(error), upstream) if part)


def _retry_after(headers: Mapping[str, str], whole: str) -> float | None:
    in_body = re.search(r'"retryDelay": "([\d.]+)s"', whole)
    if re.fullmatch(r"\d+(\.\d+)?", milliseconds := headers.get("retry-after-ms", "")):
        return float(milliseconds) / 1000
    if asked := headers.get("retry-after") or (in_body[1] if in_body else ""):
        return retry_after({"retry-after": asked})
    said = WAIT.search(whole.lower())
    return sum(float(count) * _seconds_in(unit) for count, unit in SPAN.findall(said[1])) if said else None


def _seconds_in(unit: str) -> float:
    return 0.001 if unit.startswith(("ms", "milli")) else {"s": 1, "m": 60, "h": 3600}[unit[0]]


@contextmanager
def translated(endpoint: Endpoint) -> Iterator[None]:
    """Turn whatever goes wrong into a ProviderError that does not show the key."""
    try:
        yield
    except ProviderError as error:
        found = error
    except (aiohttp.ClientError, TimeoutError) as error:
        found = ProviderError(
            f"No answer from {endpoint.url}: {str(error) or type(error).__name__}", "passing"
        )
    except (ValueError, TypeError, AttributeError, LookupError) as error:
        found = ProviderError(f"The answer makes no sense: {error!r}", "refused")
    else:
        return
    raise ProviderError(
        head_and_tail(endpoint.masked(str(found)), 800), found.kind, found.retry_after
    ) from None
