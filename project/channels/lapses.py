"""Telling people in their private chats that a grant for an MCP server or a service has lapsed."""

from typing import Any

from django.db.models import Q
from django.dispatch import receiver

from jobs.models import McpGrant, ServiceAccount
from jobs.services.oauth.lapses import advice, mcp_grant_lapsed
from project.channels import replies
from project.channels.messengers.base import Place
from project.models import Pairing


@receiver(mcp_grant_lapsed)
def tell_of_lapse(mcp_grant: McpGrant, **_: Any) -> None:
    members = ServiceAccount.objects.filter(user=mcp_grant.user_id).values("members")
    for pairing in Pairing.objects.in_force().filter(Q(user=mcp_grant.user_id) | Q(user__in=members)):
        replies.queue(pairing, Place(pairing.address), advice(mcp_grant.problem))
