"""Secrets at rest, encrypted under a key derived from the installation's secret key."""

import base64

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.utils.crypto import salted_hmac

from jobs.outcomes import Failed


def seal(secret: str) -> str:
    return _fernet().encrypt(secret.encode()).decode()


def unseal(sealed: str, what: str) -> str:
    try:
        return _fernet().decrypt(sealed).decode()
    except InvalidToken:
        advice = "Restore the old NIGHTCREW_SECRET_KEY, or enter it again."
        raise Failed("not_configured", f"{what} was stored under another secret key. {advice}") from None


def _fernet() -> Fernet:
    key = salted_hmac("nightcrew.secrets", "fernet", settings.SECRET_KEY, algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(key))
