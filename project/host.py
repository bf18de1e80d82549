"""What a project's own code calls. Each call commits, or rolls back, with the caller's transaction.

Work for a subject is held to the caps that the subject's own token has, and raises Refused past them.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import connection, transaction
from django.utils import timezone

from agents.conversations import turns
from agents.models import Agent, Conversation, Message
from agents.models.agent import DEFAULT
from jobs.db.guard import retry_if_busy
from jobs.models import Run
from jobs.models.subject import validate_metadata
from jobs.schemas import MAX_TEXT, field_errors
from jobs.starting import start
from jobs.text.storable import require_storable
from project.api.support import subjects
from project.models import Token
from project.upkeep import erasure

IDLE_LIMIT = "idle_in_transaction_session_timeout"


def start_run(kind: str, input: dict[str, Any], *, user: User, **labels: Any) -> Run:
    """Queue a run as this user. `labels` are any of `subject`, `title` and `metadata`."""
    with _in_callers_transaction():
        labels = _checked(labels)
        if subject := labels.get("subject"):
            subjects.require_room_for_run(Token(user=user, subject=subject), "")
        return start(kind, input, principal=user, **labels)


def open_chat(agent: str = DEFAULT, *, user: User, **labels: Any) -> Conversation:
    labels = _checked(labels)
    if subject := labels.get("subject"):
        subjects.require_room_for_chat(Token(user=user, subject=subject))
    return Conversation.objects.create(owner=user, agent=Agent.objects.require(agent, user), **labels)


def send_message(chat: Conversation, text: str) -> Message:
    """Its `run` is the turn that will read it."""
    if not isinstance(text, str) or not text.strip() or len(text) > MAX_TEXT:
        raise ValidationError({"text": f"Give 1 to {MAX_TEXT:,} characters."})
    require_storable({"text": text})
    with _in_callers_transaction():
        if chat.subject:
            subjects.require_room_for_run(Token(user=chat.owner, subject=chat.subject), text)
        return turns.say(chat, text, speaker=(chat.subject or str(chat.owner))[:150], source="api")


def token_for(
    subject: str, *, user: User, agents: Sequence[str], lasts: timedelta = timedelta(hours=1)
) -> str:
    """Return a token for a customer's browser."""
    if not subject:
        raise ValidationError({"subject": "Without one, the token would have all of the user's rights."})
    if not agents:
        raise ValidationError({"agents": "Name at least one."})
    token = Token(user=user, subject=subject, agents=list(agents), expires_at=timezone.now() + lasts)
    token.full_clean(exclude=["digest", "prefix", "made_by"])
    return token.issue()


def erase_user(user: User) -> None:
    """Delete a user with all that Nightcrew keeps of them. What they spent stays in the totals."""
    retry_if_busy(erasure.erase_user, user)


def _checked(labels: dict[str, Any]) -> dict[str, Any]:
    """Return the labels as they will be stored: a customer's number becomes text."""
    named = Run(**labels)
    if strays := labels.keys() - named.labels.keys():
        raise TypeError(f"Unexpected arguments: {', '.join(strays)}.")
    if nulls := [name for name, value in labels.items() if value is None]:
        raise ValidationError(dict.fromkeys(nulls, "Give a value, or leave the argument out."))
    require_storable(labels)
    with field_errors("metadata"):
        validate_metadata(named.metadata)  # Django does not validate a value that is empty, such as []
    named.clean_fields(exclude=[field.name for field in Run._meta.fields if field.name not in labels])
    return {name: named.labels[name] for name in labels}


@contextmanager
def _in_callers_transaction() -> Iterator[None]:
    """Taking a guard limits how long a transaction may sit idle. The caller's keeps the limit that it had."""
    if not (connection.vendor == "postgresql" and connection.in_atomic_block):
        yield
        return
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SELECT current_setting(%s)", [IDLE_LIMIT])
        (before,) = cursor.fetchone()
        yield
        cursor.execute("SELECT set_config(%s, %s, true)", [IDLE_LIMIT, before])
