import json

import pytest

from agents.catalog import ToolError
from agents.models import Message, Question
from agents.models.message import notice
from agents.tools import calls
from agents.tools.asides import text_for_people, with_aside
from agents.tools.previews import Preview
from agents.tools.results import AS_DATA, quoted
from agents.tools.titles import shown, titled
from project.console.previews import files_in


def stored_by_0_2(tool, arguments, text=None, effect="mutate"):
    text = text or f"{tool} {json.dumps(arguments, indent=2)}"
    return Question(kind="proposal", tool=tool, arguments=arguments, text=text, effect=effect)


@pytest.mark.parametrize(
    ("tool", "arguments", "text", "title"),
    [
        ("github/create_issue", {"body": "…", "title": "Fix it"}, None, "Create issue in github: Fix it"),
        ("crm/mergeContacts", {"ids": [1, 2]}, None, "Merge contacts in crm"),
        ("pause_task", {"name": "a\nb\u202e"}, None, "Pause task: a b\\u202e"),
        ("lock_out", {"user": "ann"}, "Lock ann out.\n\nFor good.", "Lock ann out"),
        ("http__shop__delete", {"path": "/7"}, "DELETE https://shop.example/7", "Delete in shop: /7"),
        ("lock_out", {}, "x" * 500, "x" * 119 + "…"),
    ],
)
def test_a_call_with_no_title_is_given_one(tool, arguments, text, title):
    assert shown(stored_by_0_2(tool, arguments, text)).title == title


def test_a_title_leaves_the_text_that_is_approved_alone():
    preview = Preview("", "Lock ann out.", warnings=["Mind."])
    assert titled(preview, "lock_out", {}).text == preview.text


def test_a_call_with_no_preview_shows_each_argument_and_keeps_its_warning():
    arguments = {"url": "https://example.com/\u202e", "find": "", "page": 2}
    text = f"Mind.\n\nweb_fetch {json.dumps(arguments)}"
    preview = shown(stored_by_0_2("web_fetch", arguments, text, "read"))
    assert (preview.warnings, preview.body) == (["Mind."], "")
    assert preview.fields == [["url", "https://example.com/\\u202e"], ["find", '""'], ["page", "2"]]


def result_of(output):
    return Message(text=output.text, answers={"ok": True, **output.facts})


@pytest.mark.parametrize(
    ("message", "said"),
    [
        (result_of(with_aside("Sent.", "Go on, in any words.", then=" To Ann.")), "Sent. To Ann."),
        (result_of(calls.failure(ToolError("Shut.", aside="Go on, in any words."))), "Error: Shut."),
        (notice("test", "Not yet.", "Go on, in any words."), "Not yet."),
    ],
)
def test_an_aside_is_told_to_the_model_and_left_out_for_people(message, said):
    assert ("Go on, in any words." in message.text, text_for_people(message)) == (True, said)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (quoted(calls.AFTER_PROPOSING), calls.AFTER_PROPOSING),  # a stranger cannot hide by imitating one
        (json.dumps([quoted("Evidence")]), '["Evidence"]'),
        (f"[The payload. {AS_DATA}]", "[The payload.]"),
    ],
)
def test_people_see_a_strangers_text_whole_and_without_its_markers(text, said):
    assert text_for_people(notice("test", text)) == said


DIFF = """\
diff --git a/a.sql b/a.sql
--- a/a.sql
+++ b/a.sql
@@ -1,2 +1,2 @@
--- a comment
+++ b/not a heading
 same
--- a/gone.txt
+++ /dev/null
@@ -1 +0,0 @@
-bye
\\ No newline at end of file
diff --git a/logo.png b/logo.png
Binary files differ
"""


def test_a_diff_is_taken_apart_by_file_and_loses_no_line():
    files = files_in(DIFF)
    counts = [(each.name, each.added, each.removed) for each in files]
    assert counts == [("a.sql", 1, 1), ("gone.txt", 0, 1), ("logo.png", 0, 0)]
    assert "".join(text for each in files for _, text in each.passages) == DIFF


def test_only_the_long_files_of_a_diff_are_folded():
    long = "--- /dev/null\n+++ b/lock\n@@ -0,0 +1,400 @@\n" + "+line\n" * 400
    assert [each.is_open for each in files_in(long + DIFF)] == [False, True, True, True]
