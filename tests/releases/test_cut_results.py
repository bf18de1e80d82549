"""A result that an earlier release cut down is marked as a part, so that no script takes it for the whole."""

from importlib import import_module

from django.apps import apps

from agents.models import Conversation, Message
from agents.tools.results import CUT


def test_its_first_line_says_where_the_whole_is(user):
    conversation = Conversation.objects.create(owner=user)
    for text in (
        "[The whole result is in the workspace: results/ab12.txt]\nStart",
        "[The whole result could not be kept. It is full.]\nStart",
        "All of it.",
    ):
        Message.objects.create(conversation=conversation, role="tool", text=text, answers={"ok": True})
    import_module("agents.migrations.0026_mark_cut_results").mark_results(apps, None)
    assert list(Message.objects.order_by("pk").values_list("answers", flat=True)) == [
        {"ok": True, CUT: "results/ab12.txt"},
        {"ok": True, CUT: ""},
        {"ok": True},
    ]
