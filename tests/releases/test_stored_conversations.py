"""Conversations as release 0.1 stored them get their bounds, their stopped requests and their exposure."""

from datetime import UTC, datetime
from uuid import uuid4

from jobs.files.workspace import Workspace
from tests.releases.upgrading import in_own_database, migrate_from_first


def store(apps):
    now, owner = datetime(2026, 1, 2, tzinfo=UTC), apps.get_model("auth", "User").objects.create(username="a")
    for status, input, tool in [("aborted", {}, "read_file"), ("succeeded", {"model": "own/m"}, "web_fetch")]:
        place = {"owner": owner, "guard": uuid4(), "workspace": uuid4()}
        chat = apps.get_model("agents", "Conversation").objects.create(**place)
        Workspace(chat.workspace).write("sites.csv", b"site\nhttps://c.example\n")
        run = apps.get_model("jobs", "Run").objects.create(
            kind="agent", input=input, principal=owner, guard=chat.guard, status=status, finished_at=now
        )
        apps.get_model("agents", "Assignment").objects.create(run=run, speaks_in=chat)
        messages = apps.get_model("agents", "Message").objects
        messages.create(conversation=chat, run=run, position=1, role="user", text="Read https://a.example/x.")
        answers = {"id": "1", "tool": tool, "ok": True}
        messages.create(
            conversation=chat, run=run, position=2, role="tool", text="https://b.example", answers=answers
        )


def upgrade():
    from agents.models import Conversation
    from jobs.files.uploads import addresses_on
    from jobs.runs.exposure import mark_of, mark_of_files

    migrate_from_first(store)
    return [
        [
            chat.overrides,
            bool(mark_of(chat.pk)),
            [mark_of_files(chat.workspace)["by"], *addresses_on(chat.files, "c.example")],
            [(each.stopped, each.addresses, each.links, each.private) for each in chat.transcript()],
        ]
        for chat in Conversation.objects.order_by("created_at")
    ]


def test_they_are_marked_by_what_they_hold():
    assert in_own_database(upgrade) == [
        [
            {},
            False,
            ["a file from before the upgrade", "https://c.example"],
            [[True, ["https://a.example/x"], [], False], [False, [], [], True]],
        ],
        [
            {"model": "own/m"},
            True,
            ["text from outside, read before the upgrade"],
            [[False, ["https://a.example/x"], [], False], [False, [], ["https://b.example"], False]],
        ],
    ]
