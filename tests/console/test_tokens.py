"""Making a token in the console."""

import re

from agents.models import Agent
from project.models.tokens import Token
from tests.console.pages import page


def test_its_agents_are_ticked_and_it_can_be_copied(staff, user):
    Agent.objects.create(owner=user, name="support")
    assert re.search('type="checkbox"[^>]*value="support"', staff.get(page(Token, "add")).text)
    typed = {"user": user.pk, "name": "shop", "scopes": ["read", "run"]}
    shown = staff.post(page(Token, "add"), typed | {"subject": "kim", "agents": "support"}, follow=True).text
    assert re.search(r"<code data-secret>\S+</code> <button[^>]*data-copy", shown)
    staff.post(page(Token, "add"), typed)
    assert [each.agents for each in Token.objects.order_by("created_at")] == [["support"], []]
