import io
import sys
from uuid import UUID

import pytest
from django.core.management import get_commands
from django.core.management.base import OutputWrapper
from hypothesis import given
from hypothesis import strategies as st

from agents.models import Message
from jobs.conf import conf
from jobs.live.updates import Delta
from jobs.models import Run, Task
from jobs.runs.exposure import mark_of
from jobs.starting import start
from project import cli
from project.api.support.local import Api
from project.cli.terminal.follower import Follower
from project.cli.terminal.installation import find_user
from project.cli.terminal.narrator import Narrator
from project.cli.terminal.screen import Screen, printable
from tests.harness.by_hand import FAILURE, claim, finish, queue, status
from tests.harness.model import say, use
from tests.project.cli.terminal import Said, mark_alive, type_in

ESCAPES = "\x1b]0;title\x07\x1b[2J\x9b1A\r\u202e"


@pytest.fixture
def worker(work, monkeypatch):
    """Does what is queued whenever a command waits for news."""
    mark_alive()
    monkeypatch.setattr(Follower, "_stream", lambda *_: [work(run) for run in Run.objects.claimable()])


@given(st.text(st.characters(max_codepoint=0xA0) | st.sampled_from("\x1b[0m")))
def test_no_control_character_reaches_the_terminal(text):
    assert all(each in "\n\t\xa0" or each.isprintable() for each in printable(text))


def test_help_leads_with_nightcrews_own_commands_and_names_them_all(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["nightcrew", "--help"])
    cli.main()
    words = capsys.readouterr().out.replace(",", "").split()
    assert words.index("ask") < words.index("migrate")
    assert {name for name, app in get_commands().items() if app == "project"} <= set(words)


def test_the_user_is_admin_or_else_the_only_superuser_or_else_the_only_user(db, django_user_model):
    users = django_user_model.objects
    assert "nightcrew token" in str(Said("runs").error)
    assert users.create_user("a") == find_user(None)
    users.create_user("b", is_active=False)
    assert "No active user is named 'b'" in str(Said("runs", "--user=b").error)
    users.create_user("c")
    assert "--user. Choose from: a, c." in str(Said("runs").error)
    assert users.create_superuser("d") == find_user(None)
    assert users.create_user("admin") == find_user(None)


def test_runs_are_listed_and_filtered_as_far_as_the_user_may_see_them(user, root):
    mine, theirs = finish(queue(user), error=FAILURE), queue(root)
    assert [run["id"] for run in Said("runs", "--json").json] == [str(theirs.pk), str(mine.pk)]
    for words in [("--user=plain",), ("--user=plain", "list"), ("list", "--status=failed")]:
        _, row = Said("runs", *words).out.splitlines()
        assert row.split()[:3] + row.split()[-2:] == [str(mine.pk)[:8], "errand", "failed", "It", "failed."]
    for action in ("show", "follow", "abort"):
        assert "has no run" in str(Said("runs", action, theirs.pk, "--user=plain").error)
    assert status(theirs) == "queued"


def test_a_run_is_found_by_the_start_of_its_id(user):
    first, second = (queue(user, id=UUID(digits.ljust(32, "1"))) for digits in ("abc0", "abcf"))
    assert "several runs" in str(Said("runs", "abort", "abc").error)
    assert Said("runs", "abort", "ABCF").out == f"{second} is aborted.\n"
    assert "had already ended" in Said("runs", "abort", second.pk).out
    claim(first)
    assert Said("runs", "abort", "abc0").out.endswith("is stopping.\n")


def test_what_a_run_holds_cannot_drive_the_terminal(user):
    run = queue(user, input={"prompt": ESCAPES})
    run.record("output", stream="stdout", text=ESCAPES)
    run.record("tool_call", tool=ESCAPES, arguments={ESCAPES: ESCAPES})
    finish(run, result={"text": ESCAPES}, error={"code": "x", "message": ESCAPES})
    for words in [("list",), ("show", run.pk), ("follow", run.pk)]:
        for flags in [(), ("--json",)]:
            said = Said("runs", *words, *flags)
            assert "title" in said.out
            assert f"{said.out}{said.err}{said.error}".replace("\n", "").isprintable()


def test_a_task_is_listed_and_run_and_a_missing_worker_is_pointed_out(user):
    Task.objects.create(owner=user, name="digest", kind="agent", input={"prompt": "p"}, cron="30 7 * * *")
    assert "07:30:00" in Said("tasks").out
    assert [task["name"] for task in Said("tasks", "list", "--json").json] == ["digest"]
    said = Said("tasks", "run", "digest", '--input={"prompt": "q"}')
    assert Run.objects.get(pk=said.out.strip()).input == {"prompt": "q"}
    assert "No worker is running" in said.err
    assert "nope" in str(Said("tasks", "run", "digest", '--input={"nope": 1}').error)
    assert "Not found" in str(Said("tasks", "run", "a/b").error)


def test_following_a_task_shows_its_output_and_fails_with_it(root, worker):
    argv = [sys.executable, "-c", "print('half way'); exit(3)"]
    Task.objects.create(owner=root, name="job", kind="command", input={"argv": argv})
    said = Said("tasks", "run", "job", "--follow")
    assert said.out == "half way\n"
    assert "failed (exit)" in str(said.error)


def test_ask_gives_the_answer_after_the_jobs_and_shows_their_progress(user, scripted, worker):
    errand = scripted.script(say("Found it."))
    prompt = scripted.script(use("delegate", prompt=errand), say("Sent out."), say("It is 42."))
    said = Said("ask", prompt)
    assert (said.out, said.error) == ("Sent out.\nIt is 42.\n", None)
    assert f'· delegate prompt="{errand}"' in said.err
    assert f"· [{Run.objects.get(parent__isnull=False)}] succeeded" in said.err


def test_ask_reads_a_pipe_and_fails_with_its_run(user, scripted, worker, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("Café".encode("utf-16"))))
    said = Said("ask", scripted.script(say("No.", faults=[401])), "-", "--json")
    assert said.json["input"]["prompt"].endswith("\n\nCafé")
    assert (said.json["status"], said.error.returncode) == ("failed", 1)
    assert "No agent is named 'nobody'" in str(Said("ask", "Hi", "--agent=nobody").error)


@pytest.mark.parametrize(("flags", "by"), [([], "piped input"), (["--trusted"], None)])
def test_piped_input_exposes_and_its_addresses_are_a_strangers(
    user, scripted, worker, monkeypatch, flags, by
):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"See https://b.example/x")))
    run = Said("ask", "Check https://a.example/x", "-", "--json", *flags).json
    first = Message.objects.get(run=run["id"], position=1)
    assert (mark_of(run["transcript"]) or {}).get("by") == by
    assert ("https://a.example/x" in first.addresses, "https://b.example/x" in first.links) == (
        True,
        bool(by),
    )


def test_at_a_terminal_ask_is_a_chat_with_questions_approvals_and_jobs(user, scripted, worker, monkeypatch):
    type_in(monkeypatch, "2\ny\n")
    prompt = scripted.script(
        use("ask_user", question="When?", options=["Early", "Late"]),
        use("schedule_task", name="digest", prompt="News.", cron="0 22 * * *"),
        use("delegate", prompt=scripted.script(say("Found it."))),
        say("Sent out."),
        say("All done."),
    )
    said = Said("ask", prompt)
    assert (said.out, said.error) == ("Sent out.\nAll done.\n", None)
    assert "When?\n  1. Early\n  2. Late\n" in said.err
    assert "plain answered: Late" in scripted.requests[1].texts("tool")[0]
    assert Task.objects.get(owner=user).name == "digest"


def test_leaving_a_chat_aborts_its_jobs_and_wakes_no_turn(user, scripted, work, monkeypatch):
    def press_ctrl_c_once_the_job_is_out(*_):
        work(Run.objects.get())
        raise KeyboardInterrupt

    mark_alive()
    type_in(monkeypatch, "")
    monkeypatch.setattr(Follower, "_stream", press_ctrl_c_once_the_job_is_out)
    assert Said("ask", scripted.script(use("delegate", prompt="Dig."), say("Sent."))).error.returncode == 130
    assert [run.status for run in Run.objects.order_by("created_at")] == ["succeeded", "aborted"]


@pytest.mark.parametrize("deltas", [["One ", "two "], ["One ", "three"], ["two ", "three"]])
def test_the_stored_reply_makes_up_for_lost_deltas(user, deltas):
    run, out = start("agent", {"prompt": "p"}, principal=user), io.StringIO()
    narrator, id = Narrator(Screen(OutputWrapper(out), OutputWrapper(io.StringIO()))), str(run.pk)
    for text in deltas:
        narrator.delta(Delta(id, 1, text, "text", "One two three".index(text)))
    narrator.event({"id": 1, "run": id, "type": "model_call", "data": {"step": 1, "text": "One two three"}})
    narrator.delta(Delta(id, 1, "late", "text"))
    assert out.getvalue() == "One two three\n"


def test_following_a_sub_agent_prints_its_checked_result_without_the_page(user, scripted, worker):
    conf.chromium = "no-such-browser"
    brief = scripted.script(use("submit_demo", html="<h1>Page</h1>"), say("Flawless."))
    out = Said("runs", "follow", start("demo", {"title": "T", "brief": brief}, principal=user).pk).out
    assert all(each in out for each in ("tested: false", "not tested in a browser", "path: demos/"))
    assert (out.count("Flawless."), "<h1>" in out) == (1, False)


def test_an_answer_with_no_content_is_no_error(user):
    Task.objects.create(owner=user, name="old", kind="errand")
    assert Api(user).send("DELETE", "task-detail", name="old") == ""
    assert not Task.objects.filter(owner=user).exists()
