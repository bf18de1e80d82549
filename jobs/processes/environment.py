"""A child process's environment variables and API token. Of the server's variables it gets only a few."""

import json
import os
from dataclasses import dataclass
from uuid import UUID

from django.core import signing

from jobs.conf import conf
from jobs.models import Run, Task
from jobs.rights import HOST_PERMISSION

INHERITED = (
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "LANG",
    "LC_ALL",
    "TZ",
    "TMPDIR",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
)
MAX_VALUE_BYTES = 100_000  # Linux refuses a variable of 128 kB

PREFIX = "ncr_"
SALT = "nightcrew.run-token"


@dataclass(frozen=True)
class Environment:
    variables: dict[str, str]
    secrets: list[str]  # the values to mask in its output


def inherited() -> dict[str, str]:
    return {"LANG": "C.UTF-8"} | {name: os.environ[name] for name in INHERITED if name in os.environ}


def environment_for(run: Run, fence: UUID) -> Environment:
    if not run.principal.has_perm(HOST_PERMISSION):
        return Environment(inherited(), [])  # whoever sets a program's variables can make it run anything
    given, token = given_to(run), token_for(run, fence)
    callback = {"NIGHTCREW_API_URL": conf.api_url, "NIGHTCREW_TOKEN": token}
    return Environment(inherited() | given.variables | callback, [*given.secrets, token])


def given_to(run: Run) -> Environment:
    """Return the run's own variables and its task's secrets, which the sandbox gets too."""
    task = Task.objects.filter(runs=run.map_id).first() if run.map_id else run.task
    secrets = {each.name: each.value for each in task.secrets.all()} if task else {}
    told = {f"NIGHTCREW_{name.upper()}": text for name, text in _facts(run).items() if _fits(text)}
    if names := left_out(run):
        told["NIGHTCREW_LEFT_OUT"] = " ".join(names)
    return Environment(told | secrets, list(secrets.values()))


def left_out(run: Run) -> list[str]:
    """The variables whose values are too large to pass. The run's `context/` route has them."""
    return [f"NIGHTCREW_{name.upper()}" for name, text in _context(run).items() if not _fits(text)]


def _facts(run: Run) -> dict[str, str]:
    facts = {"run": str(run.pk)}
    if run.task:
        facts |= {"task": run.task.name, "state": _json(run.task_state())}
    return facts | _context(run)


def _context(run: Run) -> dict[str, str]:
    facts = {}
    for name, value in run.context.get("upstream", {}).items():
        facts[f"upstream_{name}"] = _json(value) if name in ("result", "error") else value
    facts |= {name: _json(run.context[name]) for name in ("payload", "row", "items") if name in run.context}
    if "item" in run.context:
        facts["index"] = str(run.context["item"]["index"])
    return facts | {name: run.context[name] for name in ("event", "precheck") if name in run.context}


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _fits(text: str) -> bool:
    return len(text.encode()) <= MAX_VALUE_BYTES


def token_for(run: Run, fence: UUID) -> str:
    return PREFIX + signing.Signer(salt=SALT, sep=".").sign(f"{run.pk.hex}-{fence.hex}")


def run_of_token(token: str) -> Run | None:
    try:
        run_id, fence = signing.Signer(salt=SALT, sep=".").unsign(token.removeprefix(PREFIX)).split("-")
    except signing.BadSignature:
        return None
    running = Run.objects.filter(status=Run.Status.RUNNING, stop__isnull=True, principal__is_active=True)
    return running.select_related("principal").filter(pk=run_id, fence=fence).first()
