"""The tables of Nightcrew's interfaces: API tokens, idempotency keys, channels and erasures."""

from project.models.channels import Channel, Chat, Listener, Pairing, Received
from project.models.erasure import Erasure
from project.models.idempotency import IdempotencyKey
from project.models.tokens import Token
from project.models.users import LOCKED_OUT, locks_out

__all__ = [
    "LOCKED_OUT",
    "Channel",
    "Chat",
    "Erasure",
    "IdempotencyKey",
    "Listener",
    "Pairing",
    "Received",
    "Token",
    "locks_out",
]
