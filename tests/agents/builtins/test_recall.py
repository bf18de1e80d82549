"""`recall` in a long history."""

import pytest

from agents.conversations.turns import say as tell
from agents.models import Message
from tests.harness.by_hand import chat_of
from tests.harness.model import say, use

FILLER = "We talked about the weather for a while. "


@pytest.mark.parametrize(
    ("old", "newer", "query"),
    [
        ("The invoice is with Marlinspike.", ["Send the invoice."], "Marlinspike invoice"),
        ("Marlinspike called.", ["Send the invoice."], "invoice Marlinspike"),
        ("The contract is with Marlinspike.", ["It is under control."], "contract"),
        ("My cat is called Marlinspike.", ["Pick a category."], "cat"),
        (
            "The garden invoice is Marlinspike's.",
            ["Send the invoice.", "Water the garden."],
            "garden invoice",
        ),
        ("Креветки: Marlinspike.", ["Новый счёт."], "счёт креветки"),
        (
            f"{FILLER * 200}Our insurer is Marlinspike. {FILLER * 200}",
            ["Send the invoice."],
            "invoice insurer",
        ),
    ],
    ids=["both", "rare alone", "same stem", "inside a word", "rare together", "russian", "deep in a message"],
)
def test_an_old_message_is_found_behind_many_that_hold_a_common_word(user, scripted, work, old, newer, query):
    earlier = chat_of(user)
    Message.objects.bulk_create(
        Message(conversation=earlier, position=place, role="user", text=text)
        for place, text in enumerate([old, *newer * 1100], 1)
    )
    run = work(tell(chat_of(user), scripted.script(use("recall", query=query), say("Done."))).run)
    found = run.messages.get(role="tool").text
    assert ("Marlinspike" in found, len(found) < 3000) == (True, True)


def test_the_summarised_part_of_this_chat_is_found_with_the_messages_beside_it(user, scripted, work):
    chat = chat_of(user)
    texts = ["Hello.", "Who is your insurer?", "Marlinspike.", "Noted.", "The insurer is still in sight."]
    Message.objects.bulk_create(
        Message(conversation=chat, position=place, role="user" if place % 2 else "assistant", text=text)
        for place, text in enumerate(texts, 1)
    )
    chat.summaries.create(covers_to=4, text="Small talk.")
    type(chat).objects.update(summarized_to=4)
    run = work(tell(chat, scripted.script(use("recall", query="insurers"), say("Done."))).run)
    found = run.messages.get(role="tool").text.splitlines()[1:]
    assert [line.rpartition(": ")[2].strip('"') for line in found] == texts[:3]
