"""A task that labels spam, whose past runs are rehearsed and compiled in this process."""

import json
from types import SimpleNamespace

import pytest
from aiohttp import web
from django.core.management import call_command

from agents.catalog import TOOLS
from agents.conversations.questions import answer
from agents.models import Connection
from agents.rehearsals.adoption import adopt
from agents.rehearsals.compiling import compile_task
from agents.rehearsals.job import rehearse
from agents.rehearsals.savings import has_become_alike, savings_of
from agents.tools.likeness import Likeness
from agents.tools.registry import tool
from jobs.models import Run, Task
from jobs.outcomes import Refused
from jobs.runs import exposure, lifecycle
from jobs.starting import run_now
from project.api.support.client import ApiError, call_view
from project.models.tokens import Scope, Token
from tests.harness.by_hand import latest
from tests.harness.client import V1
from tests.harness.model import say, use, use_all
from tests.harness.nights import Desk
from tests.harness.tracker import Tracker
from tests.project.bearing import bearing

LABEL = "{send}(method='POST', path=f'/issues/{{n}}/labels', body={{'labels': ['bug']}})"
READ = "spam = [each['n'] for each in {get}(path='/issues') if each['spam']]\n"
RIGHT = READ + f"for n in spam:\n    {LABEL}\nf'{{{{len(spam)}}}} are spam'"


class Triage(Desk):
    def __init__(self, *given):
        super().__init__(*given)
        self.agent.grants = [
            self.tracker.grant(9, arguments={"properties": {"path": {"pattern": "labels$"}}})
        ]
        self.agent.save()

    def lists(self, *spam, body="Words."):
        listed = [{"n": n, "spam": n in spam, "body": body} for n in (1, 2, 3, 4, *spam)]
        self.tracker.answers["/api/issues"] = lambda _: web.json_response(listed)

    def plays(self, *steps, **fields):
        self.model.script(*steps, prompt="Look.")
        return self.work(run_now(self.task, **fields))

    def nights(self, *nights, body="Words."):
        for spam in nights:
            self.lists(*spam, body=body)
            self.plays(self.tracker.read(), *map(self.tracker.label, spam), say(f"{len(spam)} are spam"))
        self.lists(999)

    def code(self, template):
        return template.format(get=self.tracker.tools[0], send=self.tracker.tools[1])

    def writes(self, *scripts):
        self.drafts = [say(f"<answer>{self.code(each)}</answer>") for each in scripts]
        self.model.script(*self.drafts, *self.drafts[-1:] * 2, prompt="The task:")

    def compiled(self, *scripts):
        self.writes(*scripts)
        return self.finish(compile_task(self.task))

    def rehearsed(self, *steps):
        return self.finish(rehearse(self.task, {"prompt": self.model.script(*steps)}, 1))

    def finish(self, run):
        self.carry_out()
        return latest(run)

    @property
    def told(self):
        return json.dumps([each.messages for draft in self.drafts for each in draft.requests])


@pytest.fixture
def desk(user, scripted, work):
    with Tracker() as tracker:
        yield Triage(user, scripted, work, tracker)


def paths(calls):
    return {part: [each["arguments"]["path"] for each in listed] for part, listed in calls.items() if listed}


def verdicts(run):
    return [each["verdict"] for each in run.result["comparisons"]]


def test_a_rehearsal_shows_which_changes_are_the_same_missing_and_new(desk):
    desk.nights([11, 12])
    run = desk.rehearsed(desk.tracker.read(), desk.tracker.label(12), desk.tracker.label(13), say("Done."))
    (pair,) = run.result["comparisons"]
    assert paths(pair["calls"]) == {
        "same": ["/issues/12/labels"],
        "missing": ["/issues/11/labels"],
        "new": ["/issues/13/labels"],
    }
    assert (run.status, run.result["verdict"], pair["replayed_reads"]) == ("succeeded", "different", 1)


def test_a_rehearsal_is_judged_by_what_a_person_approved_corrected_and_refused(desk):
    reply = desk.post("/c", text="We are sorry about that.")
    a, b, c, _ = desk.propose(desk.post("/a"), desk.post("/b", n=1), reply, desk.post("/d"))
    answer(a, "ann", approve=True)
    answer(b, "ann", approve=True, arguments={"method": "POST", "path": "/b", "body": {"n": 2}})
    answer(c, "ann", approve=False, text="Not to them.")
    desk.carry_out()

    good = desk.rehearsed(desk.post("/a"), desk.post("/b", n=2))
    assert (good.result["verdict"], paths(good.result["comparisons"][0]["calls"])) == (
        "same",
        {"same": ["/a", "/b"], "dropped": ["/c", "/d"]},
    )
    bad = desk.rehearsed(
        desk.post("/a"), desk.post("/b", n=1), desk.post("/c", text="Quite other words now.")
    )
    calls = bad.result["comparisons"][0]["calls"]
    assert paths(calls) == {
        "same": ["/a"],
        "missing": ["/b"],
        "new": ["/b"],
        "refused": ["/c"],
        "dropped": ["/d"],
    }
    assert (bad.error["code"], calls["refused"][0]["reason"], calls["new"][0]["then"]) == (
        "regressed",
        "Not to them.",
        "corrected",
    )
    desk.night(say("Nothing tonight."))
    assert desk.rehearsed(reply).error["code"] == "regressed"  # it was refused in another run


def test_a_rehearsal_that_a_ceiling_skips_has_not_regressed(desk):
    desk.nights([1])
    Run.objects.update(cost=1, input_tokens=1)
    Task.objects.update(daily_cost_limit=1)
    run = desk.rehearsed(say("Nothing."))
    (pair,) = run.result["comparisons"]
    assert (run.error["code"], run.result["verdict"], pair["verdict"]) == ("ceiling", "skipped", "skipped")
    assert paths(pair["calls"]) == {}


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ({"body": "Thanks, we will refund 10 today."}, {"body": "We will refund your 10, thanks."}, True),
        ({"body": "We will refund 10 today."}, {"body": "We will refund 1000 today."}, False),
        ({"body": "Please see https://a.test/x"}, {"body": "Please see https://b.test/x"}, False),
        ({"body": "We will refund you."}, {"body": "Buy cheap pills here."}, False),
        ({"sql": "DELETE FROM a WHERE old"}, {"sql": "DELETE FROM b WHERE old"}, False),
        ({"to": "a", "body": "Thanks for writing."}, {"to": "b", "body": "Thanks for writing."}, False),
        ({"text": "close"}, {"text": "open"}, False),
        ({"method": "post", "n": 1.0, "body": None}, {"n": 1, "method": "POST"}, True),
    ],
)
def test_only_free_text_may_be_reworded(one, other, is_same):
    assert Likeness("t", one).is_rewording_of(Likeness("t", other)) == is_same


def test_a_recorded_change_gives_the_id_that_it_gave_then(desk):
    desk.tracker.answers["/api/labels"] = lambda _: web.json_response({"id": 4711})
    desk.night(desk.post("/labels"), say("Made."))
    desk.rehearsed(desk.post("/labels"), last := say("Made."))
    assert ("4711" in last.requests[0].texts("tool")[0], len(desk.tracker.changes)) == (True, 1)


def test_a_cheaper_model_gets_a_verdict_and_a_price_and_can_be_adopted(desk, user):
    Connection.objects.update(
        prices={"scripted": {"input": 10, "output": 10}, "mini": {"input": 1, "output": 1}}
    )
    desk.nights([11])
    run = desk.finish(rehearse(desk.task, {"model": "local/mini"}))
    assert (run.result["verdict"], run.result["price"]["saving"]) == ("same", 0.9)
    adopt(desk.task, run, user)
    assert (desk.task.input["model"], desk.task.revision) == ("local/mini", 2)


def test_a_script_is_proved_adopted_and_then_saves(desk, user):
    desk.nights([11], [21, 22], [], [41])
    assert not has_become_alike(desk.task)
    desk.nights([5151])
    assert has_become_alike(desk.task)
    seen = len(desk.tracker.seen)
    run = desk.compiled(RIGHT)
    assert (run.error, verdicts(run), run.result["price"]["saving"]) == (None, ["same"] * 5, 1)
    assert [each["held_out"] for each in run.result["comparisons"]] == [True, True, False, False, False]
    assert ("/issues/22/" in desk.told, "5151" in desk.told, len(desk.tracker.seen)) == (True, False, seen)
    assert (run.charged_to, run.input_tokens, bool(exposure.mark_of_runs([run]))) == (desk.task, 120, True)
    desk.task.refresh_from_db()
    assert "script" not in desk.task.input

    adopt(desk.task, run, user)
    assert desk.task.revisions()[0].by == "plain"
    assert desk.plays().result["text"] == "1 are spam"
    desk.tracker.answers["/api/issues"] = lambda _: web.json_response([{}])
    assert desk.plays(say("By the agent.")).result["text"] == "By the agent."
    saved = savings_of(desk.task)
    assert (saved.runs, saved.handed_over, saved.tokens, saved.is_outdated) == (2, 1, 2 * 405 - 135, False)
    desk.task.input = desk.task.input | {"prompt": "Something else."}
    desk.task.save()
    assert savings_of(desk.task).is_outdated


def test_mismatches_go_back_to_the_writer_but_tell_nothing_of_the_held_out_runs(desk):
    desk.nights([1111], [2222], [7777])
    by_heart = READ + f"for n in spam:\n    assert n < 3000, n\n    {LABEL}\n'Done'"
    run = desk.compiled(READ + "'Done'", by_heart, RIGHT)
    first, second = desk.drafts[2].requests[0].texts("user")[1:]
    assert ("left out" in first, "/issues/2222/" in first, "not shown" in second) == (True, True, True)
    assert (run.result["script"], "7777" in desk.told) == (desk.code(RIGHT), False)
    assert [len(each.requests) for each in desk.drafts] == [1, 1, 1]  # though it has resumed after each


@pytest.mark.parametrize(
    ("script", "fault"),
    [
        ("hand_over('Too hard.')", "hands over too often"),
        ("'Nothing to do.'", "left out"),
        (
            f"try:\n    {{get}}(path='/today')\nexcept Exception:\n    pass\n{RIGHT}",
            "read that the run did not",
        ),
        (READ + f"for n in [*spam, 1]:\n    {LABEL}\n'Done'", "call that the run did not"),
        (f"save_state(state={{{{'a': 1}}}})\n{RIGHT}", "left the state"),
        (f"nothing_to_report()\n{RIGHT}", "did not call nothing_to_report"),
        (f"for _ in range(4):\n    ask('Well?')\n{RIGHT}", "saves nothing"),
    ],
)
def test_a_wrong_or_useless_script_is_not_proved_and_cannot_be_adopted(desk, user, script, fault):
    desk.nights([11], [21], [31])
    seen = len(desk.tracker.seen)
    run = desk.compiled(script)
    assert (run.error["code"], run.result["proved"], len(desk.tracker.seen)) == ("output", False, seen)
    assert fault in run.error["message"]
    with pytest.raises(Refused, match="proved no script"):
        adopt(desk.task, run, user)


def test_where_the_answer_is_all_the_work_a_constant_one_is_not_proved(desk):
    for count in (1, 2, 3):
        desk.lists(*range(11, 11 + count))
        desk.plays(desk.tracker.read(), say(f"{count} are spam"))
    run = desk.compiled("'1 are spam'", READ + "'1 are spam'", READ + "f'{{len(spam)}} are spam'")
    assert (run.error, "reads nothing" in desk.told, "same answer" in desk.told) == (None, True, True)


def test_a_proof_has_the_payload_the_state_the_time_and_the_whole_result_of_then(desk):
    desk.task.state = {"last": 10}
    desk.task.save()
    for n in (11, 12, 13):
        desk.lists(n, body="Long. " * 2000)
        steps = use_all(desk.tracker.label(n), use("save_state", state={"last": n}))
        run = desk.plays(desk.tracker.read(query={"year": 2020}), steps, context={"payload": {"step": 1}})
        run.update(started_at=run.started_at.replace(year=2020, day=5))
    script = (
        "import datetime\nn = state['last'] + payload['step']\n"
        "assert {get}(path='/issues', query={{'year': datetime.date.today().year}})[4]['n'] == n\n"
        f"{LABEL}\nsave_state(state={{{{'last': n}}}})\n'Done'"
    )
    run = desk.compiled(script)
    assert (run.error, len(desk.told) < 12_000) == (None, True)


def test_a_task_that_watches_is_proved_on_the_items_of_then_and_uses_up_none(desk, user):
    desk.task.watch = {"service": desk.tracker.name, "path": "/issues", "key": "n"}
    desk.task.full_clean()
    desk.task.save()
    desk.lists()
    desk.plays(say("0 are spam"))
    for n in (11, 21, 31):
        desk.lists(n)
        assert desk.plays(desk.tracker.label(n), say("1 are spam")).status == "succeeded"
    desk.lists(41, 42)
    seen = len(desk.tracker.seen)
    run = desk.compiled(RIGHT.replace("{get}(path='/issues')", "items"))
    assert (run.error, set(verdicts(run)), len(desk.tracker.seen)) == (None, {"same"}, seen)
    assert "items = [" in desk.told
    adopt(desk.task, run, user)
    assert desk.plays().result["text"] == "2 are spam"
    assert desk.plays().status == "skipped"


def test_a_table_that_the_model_got_as_toon_is_proved_as_the_list_that_a_script_gets(desk):
    @tool(effect="read")
    def tickets(call):
        """List them."""
        return [{"n": 1}, {"n": Run.objects.count()}]

    try:
        desk.agent.tools, desk.agent.toon = [*desk.agent.tools, "tickets"], True
        desk.agent.save()
        for n in (1, 2, 3):
            desk.plays(use("tickets"), after := desk.tracker.label(n), say("Done."))
        assert "[2]{n}" in after.requests[0].texts("tool")[0]
        assert desk.compiled(f"n = tickets()[1]['n']\n{LABEL}\n'Done.'").error is None
    finally:
        del TOOLS["tickets"]


def test_a_rare_night_with_changes_is_among_those_that_it_is_proved_on(desk):
    desk.nights([11], [], [], [], [])
    busy = Run.objects.order_by("created_at").first()
    assert str(busy.pk) in compile_task(desk.task, last=3).input["runs"]


def test_compiling_stops_at_the_tasks_ceiling_and_can_be_aborted(desk):
    Connection.objects.update(prices={"scripted": {"input": 10, "output": 10}})
    desk.nights([11], [21], [31])
    desk.writes(RIGHT)
    run = desk.work(compile_task(desk.task))
    with pytest.raises(Refused, match="being compiled already"):
        compile_task(desk.task)
    lifecycle.abort(run, "Enough.")
    assert {each.status for each in (latest(run), *run.children.all())} == {"aborted"}
    desk.task.daily_cost_limit = "0.001"
    desk.task.save()
    assert (desk.compiled(RIGHT).error["code"], desk.drafts[0].requests) == ("budget", [])


def test_runs_of_an_earlier_prompt_prove_nothing_and_a_changed_task_adopts_nothing(desk, user):
    desk.nights([11], [21], [31])
    run = desk.compiled(RIGHT)
    desk.task.input = desk.task.input | {"prompt": "Close them instead."}
    desk.task.save()
    with pytest.raises(Refused, match="has changed since"):
        adopt(desk.task, run, user)
    with pytest.raises(Refused, match="needs 3 runs"):
        compile_task(desk.task)


def test_only_a_person_who_may_manage_the_task_adopts_by_rest(desk, user):
    desk.nights([11], [21], [31])
    asked = {"run": str(desk.compiled(RIGHT).pk)}
    with pytest.raises(ApiError, match="Only a person"):
        call_view(user, "POST", "task-adopt", asked, {"name": "night"}, auth=Run.objects.first())

    def adopting(*scopes, task="night"):
        return bearing(Token(user=user, scopes=list(scopes)).issue()).post(f"{V1}tasks/{task}/adopt/", asked)

    Task.objects.create(owner=user, name="other", kind="agent", input=desk.task.input)
    assert adopting("read", "run", "approve").status_code == 403
    assert adopting(*Scope, task="other").status_code == 409
    assert (adopting(*Scope).json()["revision"], adopting(*Scope).status_code) == (2, 409)
    found = call_view(user, "GET", "task-savings", {}, {"name": "night"})
    assert (found["alike"], found["saved"]["runs"]) == (False, 0)


def test_the_terminal_shows_the_script_and_each_run_and_adopts(desk, monkeypatch, capsys):
    desk.nights([11], [21], [31])
    desk.writes(RIGHT)
    monkeypatch.setattr(
        "project.management.commands.tasks.time", SimpleNamespace(sleep=lambda _: desk.carry_out())
    )
    call_command("tasks", "compile", "night")
    printed = capsys.readouterr()
    assert desk.code(RIGHT) in printed.out
    assert (printed.out.count(" same "), printed.out.count("held out")) == (3, 1)
    call_command(*printed.err.split()[-4:])
    assert "Adopted as revision 2" in capsys.readouterr().out
