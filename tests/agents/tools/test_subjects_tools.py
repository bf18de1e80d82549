import pytest

from agents.models import Agent
from project.testing import use


@pytest.mark.parametrize(("subject", "is_refused"), [("", False), ("customer-1", True)])
def test_a_plugins_tool_is_closed_to_subjects_unless_it_says_otherwise(crew, user, subject, is_refused):
    Agent.objects.create(owner=user, name="a", tools=["list_tides", "list_files"])
    replies = [use("list_tides"), use("list_files"), "Done."]
    outcome = crew.run_agent("a", "Go.", user=user, subject=subject, replies=replies)
    assert ["for a customer" in each.result for each in outcome.tool_calls] == [is_refused, False]
