"""Signatures that let one address be read for a while, for as long as the token that made them is valid."""

import re
from collections.abc import Mapping
from datetime import datetime

from django.core import signing
from django.utils import timezone

from project.models import Token

PARAMETER = "signature"
ACTIONS = ("events", "log", "traffic", "download")  # what a browser opens without headers


def signature_for(token: Token, path: str, query: Mapping[str, str], until: datetime) -> str:
    return _signer(token, path, query).sign(f"{token.pk}.{int(until.timestamp())}")


def signer_of(path: str, query: Mapping[str, str]) -> Token | None:
    parts = re.fullmatch(r"([0-9]{1,18})\.([0-9]{1,18})\.[\w-]+", query[PARAMETER], re.ASCII)
    if not parts or int(parts[2]) <= timezone.now().timestamp():
        return None
    try:
        token = Token.objects.valid().get(pk=int(parts[1]))
        _signer(token, path, query).unsign(query[PARAMETER])
    except (Token.DoesNotExist, signing.BadSignature):
        return None
    return token


def _signer(token: Token, path: str, query: Mapping[str, str]) -> signing.Signer:
    """Of the query only `owner` is bound, since it alone changes which thing a path names."""
    return signing.Signer(salt=ascii(["nightcrew.url", token.digest, path, query.get("owner")]), sep=".")
