"""The suggested grants that the console offers."""

from datetime import timedelta

from django.contrib.auth.models import User
from django.utils import timezone

from agents.models import Agent
from agents.tools.suggestions import Suggestion, answered_for, suggestions_for

MOST_OFFERED = 3

Offers = list[tuple[Agent, Suggestion]]


def offers_for(agent: Agent, user: User) -> Offers:
    """None are made to a user who could not add them."""
    found = suggestions_for(agent, agent.owner or user) if agent.editable_by(user) else []
    return [(agent, each) for each in found[:MOST_OFFERED]]


def offers_after_answering(user: User) -> Offers:
    """The best for each of the agents whose calls the user has approved in the last hour."""
    lately = answered_for(user).filter(approved=True, answered_at__gt=timezone.now() - timedelta(hours=1))
    agents = Agent.objects.usable_by(user).filter(pk__in=lately.values("conversation__agent"))
    return [offer for each in agents.order_by("name")[:MOST_OFFERED] for offer in offers_for(each, user)[:1]]
