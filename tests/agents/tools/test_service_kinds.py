"""What every kind of service gets from `verb`, tried with a plugin's kind."""

from types import SimpleNamespace
from unittest import mock

import pytest
from django.core.exceptions import ImproperlyConfigured, ValidationError

from agents.catalog import VERBS
from agents.conversations import questions
from agents.models import Agent
from agents.tools.registry import Pin, Preview
from agents.tools.services import verb
from jobs.models import Run, Service, Task
from jobs.models.service import SERVICE_KINDS, ServiceKind, service_kind
from jobs.runs.exposure import mark_of
from jobs.schemas import Schema
from jobs.starting import run_now
from tests.harness.model import use, use_all


class Settings(Schema):
    mirror: str = ""


@pytest.fixture
def board(transactional_db):
    """A notice board, whose top notice can be answered."""
    board = SimpleNamespace(top="Lost: an oar", answers=[])
    with mock.patch.dict(SERVICE_KINDS), mock.patch.dict(VERBS):

        @service_kind
        class Board(ServiceKind):
            name, label, example, settings, secrets = "board", "Board", "board://", Settings, {"key": "Key"}

            def addresses(self, service):
                return [service.base_url, service.options.mirror]

        async def pin(service, call, text):
            return Pin({"notice": board.top}, ["It is urgent."] if "!" in board.top else [])

        def preview(service, call, text):
            return Preview("Answer a notice", text, "letter", [("About", call.pin.facts["notice"])])

        @verb(Board, effect="read")
        async def read(service, call) -> str:
            """Read {service}."""
            return board.top

        @verb(Board, effect="mutate", pin=pin, preview=preview, exposes=False)
        async def answer(service, call, text: str) -> str:
            """Answer the top notice."""
            await call.before_sending()
            board.answers.append((call.pin.facts["notice"], text))
            return "Answered."

        board.kind = Board
        board.service = Service.objects.create(name="quay", kind="board", base_url="board://", everyone=True)
        yield board


@pytest.fixture
def night(user, scripted, work, board):
    def night(*steps, **fields):
        Agent.objects.create(
            owner=user, name="a", tools=["board__quay__read", "board__quay__answer"], **fields
        )
        input = {"agent": "a", "prompt": scripted.script(use_all(*steps))}
        return work(run_now(Task.objects.create(owner=user, name="night", kind="agent", input=input), input))

    return night


@pytest.mark.parametrize("trusted", [False, True])
def test_what_a_service_returns_exposes_unless_it_is_trusted(night, trusted):
    Service.objects.update(trusted=trusted)
    mark = mark_of(night(use("board__quay__read")).pk)
    assert (mark and mark["by"]) == (None if trusted else "the service quay")


def test_an_action_works_on_what_was_pinned_when_it_was_proposed(night, board, work):
    proposal = night(use("board__quay__answer", text="Found it.")).questions.get()
    assert (proposal.text, proposal.preview["title"]) == (
        "About: Lost: an oar\n\nFound it.",
        "Answer a notice",
    )
    board.top = "For sale: a boat"
    questions.answer(proposal, "plain", approve=True)
    assert work(Run.objects.get(kind="action")).status == "succeeded"
    assert board.answers == [("Lost: an oar", "Found it.")]


@pytest.mark.parametrize(("top", "proposed"), [("Lost: an oar", 0), ("Fire!", 1)])
def test_no_grant_covers_a_call_that_its_pin_warns_of(night, board, work, top, proposed):
    board.top = top
    run = night(
        use("board__quay__answer", text="On it."), grants=[{"tool": "board__quay__answer", "at_most": 1}]
    )
    assert (run.questions.count(), len(board.answers)) == (proposed, 1 - proposed)
    for proposal in run.questions.all():
        assert proposal.text.startswith("It is urgent.")
        questions.answer(proposal, "plain", approve=True)
        assert work(Run.objects.get(kind="action")).status == "succeeded"


def test_an_action_is_not_sent_to_an_address_that_has_changed_since(night, board, work):
    questions.answer(night(use("board__quay__answer", text="Yes.")).questions.get(), "plain", approve=True)
    Service.objects.update(settings={"mirror": "board://elsewhere"})
    assert (work(Run.objects.get(kind="action")).error["code"], board.answers) == ("changed", [])


def test_secrets_are_cleared_when_any_address_moves(board):
    board.service.secrets = {"key": "k"}
    board.service.save()
    board.service.settings = {"mirror": "board://elsewhere"}
    board.service.save()
    assert Service.objects.get().secrets == {}


@pytest.mark.parametrize(
    ("fields", "fault"),
    [({"kind": "fax"}, "kind"), ({"settings": {"x": 1}}, "settings"), ({"secrets": {"x": "1"}}, "secrets")],
)
def test_a_service_takes_only_what_its_kind_has(board, fields, fault):
    with pytest.raises(ValidationError) as error:
        Service(**{"name": "pier", "kind": "board", "base_url": "board://"} | fields).clean()
    assert list(error.value.message_dict) == [fault]


def test_a_users_own_service_is_theirs_alone_and_hides_the_operators(board, user, root):
    own = Service.objects.create(name="quay", kind="board", base_url="board://", owner=user)
    assert list(Service.objects.named_for(user).usable_by(user)) == [own]
    assert list(Service.objects.usable_by(root)) == [board.service]


def test_a_verb_whose_tools_could_not_be_named_is_refused(board):
    async def answer_the_top_notice_of_the_board(service, call):
        """Too long."""

    with pytest.raises(ImproperlyConfigured, match="shorter name"):
        verb(board.kind, effect="read")(answer_the_top_notice_of_the_board)
