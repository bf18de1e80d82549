"""Secrets at rest, encrypted under a key derived from the installation's secret key."""

import base64
from typing import Any, Self, overload

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.apps import apps
from django.conf import settings
from django.utils.crypto import salted_hmac

from jobs.outcomes import Failed


class Sealed(property):
    """On a model, `name = Sealed()` is the plain text of the field `sealed_name`.

    It is a property so that a model's constructor takes it.
    """

    def __set_name__(self, model: type, name: str) -> None:
        self.field = f"sealed_{name}"

    @overload
    def __get__(self, instance: None, model: type, /) -> Self: ...
    @overload
    def __get__(self, instance: Any, model: type | None = None, /) -> str: ...
    def __get__(self, instance: Any, model: type | None = None, /) -> Self | str:
        if instance is None:
            return self
        sealed = getattr(instance, self.field)
        try:
            return _fernet().decrypt(sealed).decode() if sealed else ""
        except InvalidToken:
            raise Failed(
                "not_configured",
                f"The {instance._meta.verbose_name} {instance} was stored under another secret key. "
                "Put the old NIGHTCREW_SECRET_KEY in NIGHTCREW_OLD_SECRET_KEYS, or enter the secret again.",
            ) from None

    def __set__(self, instance: Any, text: str) -> None:
        """The same text is sealed differently each time, so entering it again shows as a change."""
        setattr(instance, self.field, _fernet().encrypt(text.encode()).decode() if text else "")


def reseal() -> tuple[int, list[str]]:
    """Encrypt every secret under the present key. Return how many, and those that no key opens."""
    count, unreadable = 0, []
    for model in apps.get_models():
        for field in [each.name for each in model._meta.fields if each.name.startswith("sealed_")]:
            for instance in model._base_manager.exclude(**{field: ""}):
                unchanged = model._base_manager.filter(pk=instance.pk, **{field: getattr(instance, field)})
                try:
                    count += unchanged.update(**{field: _fernet().rotate(getattr(instance, field)).decode()})
                except InvalidToken:
                    unreadable.append(f"{model._meta.verbose_name} {instance}")
    return count, unreadable


def _fernet() -> MultiFernet:
    secrets = [settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS]
    keys = [salted_hmac("nightcrew.secrets", "fernet", each, algorithm="sha256").digest() for each in secrets]
    return MultiFernet(Fernet(base64.urlsafe_b64encode(key)) for key in keys)
