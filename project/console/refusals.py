"""Refusals as people read them, and finding out beforehand whether a deletion would be refused."""

import re
from collections.abc import Callable

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db import IntegrityError, transaction
from django.db.models import ProtectedError
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString

from agents.models import Conversation
from jobs.models import Run
from jobs.models.validators import InUse
from jobs.outcomes import Refused
from jobs.schemas import reason_of
from project.api.support.problems import COLLISION
from project.console.routes import address_of
from project.console.text import gist

BY_ID = re.compile(r"(?:the )?\b(run|conversation) ([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})")


def reason_for(user: User, error: Exception) -> str:
    match error:
        case InUse():
            return str(error.told_to(user))
        case ProtectedError():
            return str(error.args[0])
    return COLLISION if isinstance(error, IntegrityError) else reason_of(error)


def with_links(user: User, error: Exception) -> SafeString:
    """The reason, with a named link in place of each id of a run or a conversation."""

    def link(found: re.Match[str]) -> str:
        model = Run if found[1] == "run" else Conversation
        if not (row := model.objects.visible_to(user).filter(pk=found[2]).first()):
            return f"another user's {found[1]}"
        name = (row.task or gist(row)) if isinstance(row, Run) else row
        return format_html('the {} <a href="{}"><u>{}</u></a>', found[1], address_of(row), name)

    return SafeString(BY_ID.sub(link, escape(reason_for(user, error))))


def refusal_of(delete: Callable[[], object]) -> Exception | None:
    """Delete, and roll back. Files and messages wait for a commit, so nothing is left of it."""
    try:
        with transaction.atomic():
            delete()
            transaction.set_rollback(True)
    except (Refused, PermissionDenied, ProtectedError) as refusal:
        return refusal
    return None
