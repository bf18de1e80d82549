"""Telling people in their private chats that a grant for an MCP server has lapsed."""

from typing import Any

from django.db.models import Q
from django.dispatch import receiver

from jobs.models import McpGrant, ServiceAccount
from jobs.services.mcp.grants import advice, grant_lapsed
from project.channels import replies
from project.channels.messengers.base import Place
from project.models import Pairing


@receiver(grant_lapsed)
def tell_of_lapse(grant: McpGrant, **_: Any) -> None:
    members = ServiceAccount.objects.filter(user=grant.user_id).values("members")
    for pairing in Pairing.objects.in_force().filter(Q(user=grant.user_id) | Q(user__in=members)):
        replies.queue(pairing, Place(pairing.address), advice(grant.problem))
