from agents.conversations.knowledge import load, loaded_notes
from agents.fulltext import rank
from agents.models import Conversation, Rule
from tests.harness.model import say, use
from tests.harness.samples import SKILL


def test_ranking_copes_with_word_forms_identifiers_and_other_scripts():
    documents = [
        ("createIssue", ""),
        ("list_invoices", "The money."),
        ("", "東京の天気予報"),
        ("", "the the the"),
    ]
    for query, best in [("the issues", [0]), ("invoice", [1]), ("天気", [2]), ('" OR * (', []), ("", [])]:
        assert rank(documents, query, 3) == best


def test_what_is_found_is_ones_own_or_shared_and_stays_up_to_date(stack, api, model):
    user, chat, later = stack.plain, stack.plain.chat(), say("Later.")
    assert [user.http.post("skill-files/", content=SKILL).status_code for _ in range(2)] == [201, 200]
    assert user.http.post("skill-files/?shared=true", content=SKILL).status_code == 403
    api.post("rules/", name="fridays", when="A version is due on a Friday", text="WAIT", shared=True)
    api.post("rules/", name="private", when="A version is due", text="ROOTS-OWN")
    (found,) = user.results(user.say(chat, model.script(use("search_knowledge", query="version"))))
    assert found == "These skills follow: release-notes.\nThese rules follow: fridays."
    api.patch("rules/fridays/", text="WAIT-UNTIL-MONDAY")
    user.ended(user.say(chat, model.script(later)))
    instructions = "".join(later.requests[0].texts("user"))
    assert [each in instructions for each in ("Read the log.", "WAIT-UNTIL-MONDAY", "ROOTS-OWN")] == [
        True,
        True,
        False,
    ]


def test_what_is_loaded_keeps_to_its_room_and_to_what_was_just_found(user):
    rules = [
        Rule.objects.create(owner=user, name=f"r{n}", when="Ever", text="x" * 4000).pk for n in range(41)
    ]
    chat = Conversation.objects.create(owner=user)
    for found in (rules[:40], [rules[0], rules[40]]):
        load(chat, tools=[], skills=[], rules=found)
    chat.refresh_from_db()
    assert chat.loaded["rules"] == [rules[0], *rules[2:]]
    assert len("".join(loaded_notes(chat, 8000).values())) < 12_500
