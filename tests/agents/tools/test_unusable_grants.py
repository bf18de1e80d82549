"""A grant that no call can fit is refused, and the console's form makes none."""

from dataclasses import replace

import pytest
from asgiref.sync import async_to_sync
from django.core.exceptions import ValidationError

from agents.catalog import declared
from agents.models import Agent
from agents.tools import grants
from agents.tools.conditions import in_words
from agents.tools.toolbox import Toolbox
from project.console.forms.grants import Boxes, GrantsField
from tests.agents.tools.test_mail import box, dovecot, service_for  # noqa: F401
from tests.harness.mail import mail

MOVE, SEND = "mail__post__move", "mail__post__send"
CLOSED = {"properties": {"folder": {"const": "junk"}}, "additionalProperties": False}


@pytest.fixture(autouse=True)
def service(crew, box):  # noqa: F811
    service_for(box.url, "smtp://127.0.0.1:9", everyone=True).save()


def agent_with(user, tool, arguments):
    grants = [{"tool": tool, "at_most": 1, "arguments": arguments}]
    return Agent(owner=user, name="sorter", tools=[tool], grants=grants)


@pytest.mark.parametrize(
    ("tool", "arguments", "why"),
    [
        (MOVE, CLOSED, "rules out id"),
        (MOVE, {"required": ["place"]}, "requires place"),
        (MOVE, {"properties": {"folder": {"enum": [2024]}}}, "no folder meets"),
        (SEND, {"properties": {"to": {"const": "ann@quay.example"}}}, "no to meets"),
        (SEND, {"properties": {"cc": {"type": "string", "pattern": "@quay"}}}, "no cc meets"),
    ],
)
def test_one_that_can_never_apply_is_refused(user, tool, arguments, why):
    with pytest.raises(ValidationError, match=f"can never apply: .*{why}"):
        agent_with(user, tool, arguments).full_clean()


def test_one_that_is_stored_already_does_not_stop_other_edits_and_is_not_promised(user):
    (agent,) = Agent.objects.bulk_create([agent_with(user, MOVE, CLOSED)])
    agent.instructions = "Sort."
    agent.full_clean()
    assert agent.grants[0]["arguments"] == CLOSED
    assert grants.for_the_model(Toolbox([replace(declared(MOVE), name=MOVE)], [agent])) == []


def test_the_obvious_form_allows_the_obvious_call(user, crew, box):  # noqa: F811
    (grant,) = GrantsField({}, []).clean([Boxes(MOVE, "1", [("folder", "one_of", "junk, INBOX")])])
    assert 'folder is one of "junk", "INBOX"; id is anything. Nothing else' in in_words(grant)
    (agent := agent_with(user, MOVE, grant["arguments"])).full_clean()
    agent.save()
    arguments = {"id": box.receives(mail()), "folder": "junk"}
    assert async_to_sync(grants.fitting)([agent], replace(declared(MOVE), name=MOVE), arguments)
