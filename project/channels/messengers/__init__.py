"""Chat services, behind one interface. Each module in `services` is a kind of channel."""

from importlib import import_module
from pkgutil import iter_modules

from django.core.exceptions import ValidationError

from jobs import extras
from project.channels.messengers import services
from project.channels.messengers.base import Messenger


def kinds() -> list[str]:
    return [module.name for module in iter_modules(services.__path__)]


def named(kind: str) -> type[Messenger]:
    """Its SDK is an extra, and slow to import, so that happens only now."""
    if kind not in kinds():
        raise ValidationError({"kind": f"Choose from: {', '.join(kinds())}."})
    if problem := extras.missing(kind):
        raise ValidationError({"kind": problem})
    messenger: type[Messenger] = import_module(f"{services.__name__}.{kind}").MESSENGER
    return messenger
