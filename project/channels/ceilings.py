"""Telling the superusers that the installation has reached a ceiling."""

import logging
from functools import lru_cache
from typing import Any

from django.db.models import Q
from django.dispatch import receiver

from jobs.accounting import allowance
from jobs.accounting.ceilings import default_ceiling, how_to_raise, installation_ceilings
from jobs.conf import conf
from jobs.models import Run
from jobs.outcomes import CEILING
from jobs.signals import OnlyIf, concerning, run_finished
from project.channels import replies
from project.channels.messengers.base import Place
from project.models import Pairing

logger = logging.getLogger(__name__)


HAS_USED_TOKENS, HAS_COST = OnlyIf(Q(input_tokens__gt=0) | Q(cost__gt=0)), OnlyIf(Q(cost__gt=0))


def _may_have_reached(run: Run) -> object:
    if run.error and run.error["code"] in (CEILING, "budget"):
        return True
    if conf.daily_limits.get("tokens"):
        return HAS_USED_TOKENS
    is_limited = default_ceiling() or conf.daily_limits["cost"]
    return is_limited and not allowance.is_far_below() and HAS_COST


@receiver(run_finished, dispatch_uid="nightcrew.tell_superusers")
@concerning(_may_have_reached)
def tell_superusers(**_: Any) -> None:
    """Write to the log and to their private chats, once for each ceiling, amount and day."""
    limits = (each.measured() for each in installation_ceilings())
    if not (limit := next((each for each in limits if each.is_reached), None)):
        return
    refused = "Calls that cost money" if limit.is_default else "Model calls"
    advice = "" if limit.is_default else f" {how_to_raise(limit.unit)}"
    _log_once(limit.identity)
    for pairing in Pairing.objects.in_force().filter(user__is_superuser=True).order_by("pk"):
        untold = Pairing.objects.filter(pk=pairing.pk).exclude(ceiling_told=limit.identity)
        if untold.update(ceiling_told=limit.identity):
            text = f"{refused} are refused until midnight UTC. {limit}{advice}"
            replies.queue(pairing, Place(pairing.address), text)


@lru_cache(maxsize=1)
def _log_once(ceiling: str) -> None:
    logger.warning("%s has been reached", ceiling)
