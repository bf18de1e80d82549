"""Each item of a watched source reaches a successful run once, or is reported as set aside."""

import asyncio
import io
import json
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.contrib.auth.models import Permission
from django.core.exceptions import PermissionDenied
from django.core.management import call_command
from django.utils import timezone

from agents.conversations import questions
from agents.conversations.retries import retry
from agents.rehearsals.job import rehearse
from jobs.files.lookup import workspace_of
from jobs.kinds.notices import notice
from jobs.models import Destination, Run, Service, Task, Watch, WatchItem, Worker
from jobs.models.sources import (
    SERVICE_SOURCES,
    SOURCES,
    Found,
    Item,
    ServiceOptions,
    Source,
    SourceError,
    WatchOptions,
)
from jobs.outcomes import Failed
from jobs.registry import JOBS, job
from jobs.runs import exposure, lifecycle
from jobs.schemas import Schema
from jobs.starting import run_now
from jobs.tasks.ticks import start_ticks
from jobs.tasks.watching import items
from jobs.tasks.watching.looks import Look
from project.models import Token
from project.upkeep.erasure import erase_run
from tests.harness.by_hand import latest
from tests.harness.model import say, use
from tests.harness.samples import sh
from tests.harness.watches import check, fire
from tests.project.bearing import bearing


class ShelfOptions(WatchOptions):
    shelf: str


class Shelf(Source):
    schema = ShelfOptions

    def __init__(self):
        self.keys, self.fault, self.attached, self.looks = [], None, {}, 0

    async def look(self, watched, cursor):
        self.looks += 1
        if self.fault:
            raise self.fault
        listed = [Item(key, key, {"link": f"https://shelf.example/{key}"}) for key in self.keys]
        return Found() if cursor == self.keys else Found(listed, list(self.keys))

    async def files(self, watched, item):
        return self.attached


class Nothing(Schema):
    pass


@pytest.fixture
def shelf(monkeypatch, transactional_db):
    monkeypatch.setitem(SOURCES, "shelf", shelf := Shelf())
    return shelf


@pytest.fixture
def desk():
    """A job that notes the items of each run that succeeds, and fails for those in `bad`."""
    desk = SimpleNamespace(done=[], bad=set(), code="error")

    @job("desk", can_be_dry=True, exposes=False)
    async def sort(attempt, input: Nothing) -> Nothing:
        titles = [each["title"] for each in attempt.run.context["items"]]
        if desk.bad.intersection(titles):
            raise Failed(desk.code, "It choked.")
        desk.done.append(titles)
        return Nothing()

    yield desk
    del JOBS["desk"]


@pytest.fixture
def make(user, shelf, desk):
    def make(kind="desk", each=False, first="newest", **fields):
        watch = {"shelf": "top", "each": each, "first": first}
        task = Task(
            **{"owner": user, "name": "t", "kind": kind, "watch": watch, "cron": "* * * * *"} | fields
        )
        task.full_clean()
        task.save()
        return task

    return make


@pytest.fixture
def drain(work):
    def drain():
        while run := Run.objects.claimable().exclude(kind="webhook").order_by("created_at").first():
            work(run)

    return drain


@pytest.fixture
def now(drain):
    def now(task, **fields):
        run = run_now(Task.objects.get(pk=task.pk), **fields)
        drain()
        return latest(run)

    return now


@pytest.fixture
def tick(drain):
    def tick():
        fire()
        check()
        drain()

    return tick


def statuses():
    return dict(WatchItem.objects.values_list("title", "status"))


def names(count):
    return [f"k{number}" for number in range(count)]


def test_a_tick_with_no_news_leaves_no_run_and_run_now_a_skipped_one(make, shelf, desk, tick, now, user):
    task, shelf.keys = make(), ["a"]
    tick()
    first = Watch.objects.get().checked_at
    tick()
    assert (desk.done, Run.objects.count(), shelf.looks) == ([["a"]], 1, 2)
    assert Watch.objects.get().checked_at > first
    api = bearing(Token(user=user).issue())
    assert api.get("/api/v1/tasks/").json()["results"][0]["last_checked_at"]
    assert api.get("/api/v1/tasks/t/").json()["last_checked_at"]
    skipped = now(task)
    assert (skipped.status, skipped.error["code"]) == ("skipped", "no_news")


@pytest.mark.parametrize(("first", "given"), [("newest", [names(25)[5:]]), ("skip", [])])
def test_the_first_check_hands_over_the_newest_or_none(make, shelf, desk, tick, first, given):
    make(first=first)
    shelf.keys = names(25)
    tick()
    shelf.keys.append("new")
    tick()
    assert desk.done == [*given, ["new"]]


@pytest.mark.parametrize(("each", "count", "sizes"), [(False, 45, [20, 20, 5]), (True, 3, [1, 1, 1])])
@pytest.mark.parametrize("overlap", ["skip", "allow"])
def test_a_burst_is_dealt_out_in_order(make, shelf, desk, tick, each, count, sizes, overlap):
    make(each=each, overlap=overlap)
    tick()
    shelf.keys = names(count)
    tick()
    assert ([key for run in desk.done for key in run], list(map(len, desk.done))) == (names(count), sizes)
    assert Run.objects.count() == len(sizes)


def test_an_item_outlasts_a_failed_run_and_its_own_disappearance(make, shelf, desk, tick):
    make()
    shelf.keys, desk.bad = ["a"], {"a"}
    tick()
    shelf.keys, desk.bad = ["b"], set()
    tick()
    assert desk.done == [["a", "b"]]


@pytest.mark.parametrize("code", ["error", "provider"])
@pytest.mark.parametrize("bad", [{"k0"}, {"k3"}, {"k0", "k2"}])
def test_an_item_that_always_fails_is_set_aside_alone_and_reported(make, shelf, desk, tick, bad, code):
    task, shelf.keys, desk.bad, desk.code = make(), names(4), bad, code
    Destination.objects.create(task=task, url="https://hooks.example/", on="success")
    for _ in range(7):
        tick()
    assert statuses() == {key: "set_aside" if key in bad else "done" for key in names(4)}
    assert Run.objects.filter(kind="webhook", input__type="item.set_aside").count() == len(bad)
    assert not Task.objects.get().paused


def test_an_outage_sets_nothing_aside_and_pauses_the_task(make, shelf, desk, tick):
    make()
    shelf.keys, desk.bad, desk.code = ["a"], {"a"}, "provider"
    for _ in range(7):
        tick()
    assert (statuses(), Task.objects.get().paused, Run.objects.count()) == ({"a": "postponed"}, True, 5)


def test_an_item_that_was_set_aside_can_be_tried_again(make, shelf, desk, tick, drain, user, root):
    make()
    shelf.keys, desk.bad = ["a"], {"a"}
    for _ in range(4):
        tick()
    api, desk.bad = bearing(Token(user=user).issue()), set()
    (item,) = api.get("/api/v1/tasks/t/items/?status=set_aside").json()["results"]
    assert (item["failures"], item["error"], item["content"]["title"]) == (3, "It choked.", "a")
    told = notice("item.set_aside", Task.objects.get(), Run.objects.get(pk=item["run"]), None)
    assert (told.title, told.text) == ("t has set an item aside", "a\n\nIt choked.")
    assert api.get("/api/v1/tasks/t/items/?status=lost").status_code == 400
    assert [api.post("/api/v1/tasks/t/items/retry/", {"ids": [item["id"]]}).json() for _ in "12"] == [
        {"count": 1},
        {"count": 0},
    ]
    assert api.post("/api/v1/tasks/t/items/dismiss/").json() == {"count": 0}  # it is no longer set aside
    drain()
    assert desk.done == [["a"]]


@pytest.mark.parametrize("fault", [SourceError("It is gone."), KeyError("x")])
def test_a_broken_source_fails_the_task_until_a_check_succeeds(make, shelf, tick, fault):
    make()
    shelf.fault = fault
    tick()
    assert (Run.objects.get().error["code"], Task.objects.get().failures) == ("source", 1)
    assert exposure.mark_of(Run.objects.get().pk)["by"] == "a watched source's error"
    shelf.fault = None
    tick()
    assert (Run.objects.count(), Task.objects.get().failures) == (1, 0)


def test_an_aborted_run_gives_its_items_back_for_the_next_check(make, shelf, desk, tick, user):
    task, shelf.keys = make(each=True), ["a", "b"]
    look = Look.stored(task.pk, user)
    look.store(asyncio.run(look.find()))
    run = run_now(task)
    assert items.take(run, task.pk, True) == items.take(run, task.pk, True)  # as after a takeover
    lifecycle.abort(run, "Stop.")
    assert (statuses(), Run.objects.count()) == ({"a": "postponed", "b": "waiting"}, 1)
    tick()
    assert desk.done == [["a"], ["b"]]


def test_a_retry_gets_only_what_no_other_run_has_dealt_with(make, shelf, desk, now, drain, user):
    task, shelf.keys, desk.bad = make(), ["a"], {"a"}
    failed, desk.bad = now(task), set()
    again = [retry(failed, user) for _ in range(2)]
    drain()
    assert ([latest(each).status for each in again], desk.done) == (["succeeded", "skipped"], [["a"]])
    retry(latest(again[0]), user)  # a person may repeat a success
    drain()
    assert desk.done == [["a"], ["a"]]


def test_dry_runs_and_rehearsals_use_nothing_up(make, shelf, desk, now, drain):
    task, shelf.keys = make(), ["a"]
    now(task, dry_run=True)
    assert (Watch.objects.count(), WatchItem.objects.count()) == (0, 0)
    now(task)
    shelf.keys = ["b"]
    rehearse(task, {})
    drain()
    now(task, dry_run=True)
    now(task)
    assert desk.done == [["a"], ["a"], ["a"], ["b"], ["b"]]


def test_a_look_is_dropped_if_another_or_an_edit_has_come_between(make, user):
    task = make()
    early, late = Look.stored(task.pk, user), Look.stored(task.pk, user)
    assert late.store(Found([Item("1", "late", {})], 2))
    assert not early.store(Found([Item("2", "early", {})], 1))
    stale = Look.stored(task.pk, user)
    Task.objects.update(watch={"shelf": "bottom"})
    assert not stale.store(Found([Item("3", "stale", {})], 3))
    assert (list(statuses()), Watch.objects.get().cursor) == (["late"], 2)


def test_a_check_is_left_to_its_worker_only_while_that_lives(make, shelf, database_thread):
    make()
    fire()
    rival = Worker.objects.create(name="rival", expires_at=timezone.now() + timedelta(hours=1))
    Watch.objects.update(worker=rival.pk)
    check()
    assert shelf.looks == 0
    rival.delete()
    check()
    assert (shelf.looks, Watch.objects.get().due_at) == (1, None)


def test_another_source_starts_afresh_and_keeps_what_was_waiting(make, shelf, desk, now):
    task, shelf.keys, desk.bad = make(), ["a"], {"a"}
    now(task)
    desk.bad, shelf.keys = set(), ["a", "b"]
    Task.objects.update(watch={"shelf": "bottom", "first": "skip"})
    now(task)
    Task.objects.update(watch={"shelf": "bottom", "each": True})  # which is the same source
    assert (now(task).status, desk.done) == ("skipped", [["a"]])


def test_an_item_past_retention_is_emptied_and_still_no_news(make, shelf, desk, now):
    task, shelf.keys = make(), ["a"]
    now(task)
    items.prune(timezone.now())
    assert list(WatchItem.objects.values_list("key", "title", "data")) == [("", "", None)]
    shelf.keys = ["a", "b"]
    now(task)
    assert desk.done == [["a"], ["b"]]
    task.delete()
    assert not WatchItem.objects.exists()


def test_the_right_to_a_service_is_checked_at_each_look(make, shelf, tick, monkeypatch):
    monkeypatch.setitem(SERVICE_SOURCES, "http", shelf)
    shelf.schema = ServiceOptions
    service = Service.objects.create(name="desk", base_url="https://desk.example/", everyone=False)
    with pytest.raises(PermissionDenied):
        make(watch={"service": "desk"})
    Service.objects.update(everyone=True)
    make(watch={"service": "desk"})
    tick()
    service.save()
    tick()
    assert (Run.objects.get().error["code"], shelf.looks) == ("forbidden", 1)


def test_an_agent_gets_its_items_as_exposed_data_with_their_links_and_files(make, shelf, now, scripted):
    reply, shelf.keys, shelf.attached = say("Seen."), ["a"], {"../../bill.pdf": b"Pay."}
    run = now(make("agent", input={"prompt": scripted.script(reply)}))
    (path,) = run.context["items"][0]["files"]
    assert path in reply.requests[0].texts("user")[0]
    assert (workspace_of(run).read(path), path.count("/")) == (b"Pay.", 2)
    assert "watched source" in exposure.mark_of(run.pk)["by"]
    message = run.messages.get(role="user")
    assert (
        "https://shelf.example/a" in str(message.links),
        "shelf" in str(message.addresses),
        message.private,
    ) == (True, False, True)


def test_an_agent_that_carries_on_after_a_failure_finishes_its_items(make, shelf, now, drain, scripted, user):
    shelf.keys = ["a"]
    script = scripted.script(use("save_state", state={"x": 1}), say("Done.", faults=[401]))
    again = retry(now(make("agent", input={"prompt": script})), user)
    drain()
    assert (latest(again).status, statuses()) == ("succeeded", {"a": "done"})


def test_a_command_gets_its_items_in_a_variable(make, shelf, now, user, django_user_model):
    user.user_permissions.add(Permission.objects.get(codename="run_on_host"))
    shelf.keys = ["a"]
    run = now(make("command", input=sh('printf %s "$NIGHTCREW_ITEMS"')))
    assert json.loads(run.result["stdout"]) == [{"title": "a", "link": "https://shelf.example/a"}]


def test_a_map_gets_its_items_as_rows(make, shelf, now, scripted):
    shelf.keys = ["a", "b"]
    run = now(make("map", input={"kind": "agent", "file": "items.jsonl", "input": {"prompt": "Sort it."}}))
    assert (run.status, [each.context["row"]["title"] for each in run.children.order_by("key")]) == (
        "succeeded",
        ["a", "b"],
    )


def test_a_revision_brings_a_watch_back_and_takes_it_away(make, user):
    watch, api = make().watch, bearing(Token(user=user).issue())
    api.patch("/api/v1/tasks/t/", {"watch": None})
    restored = [api.post(f"/api/v1/tasks/t/revisions/{number}/restore/").json()["watch"] for number in (1, 2)]
    assert restored == [watch, None]


def test_a_watch_is_exported_and_applied(make, user, tmp_path):
    watch, file = make().watch, tmp_path / "crew.yaml"
    call_command("export", user=user.username, stdout=(exported := io.StringIO()))
    file.write_text(exported.getvalue())
    Task.objects.update(watch=None)
    call_command("apply", str(file), user=user.username, stdout=io.StringIO())
    assert Task.objects.get().watch == watch


def test_an_item_whose_files_can_never_be_fetched_is_set_aside(make, shelf, desk, tick, monkeypatch):
    async def unreadable(watched, item):
        raise SourceError("The mail is damaged.")

    monkeypatch.setattr(shelf, "files", unreadable)
    _, shelf.keys = make(), ["a"]
    for _ in range(5):
        tick()
    assert (statuses(), Run.objects.count()) == ({"a": "set_aside"}, items.STRIKES)


def test_a_run_is_replaced_only_for_a_new_item(make, shelf, database_thread):
    task, found = make(overlap="replace"), []
    for keys in (["a"], ["a"], ["a", "b"]):
        shelf.keys = keys
        start_ticks(task, [timezone.now()])
        check()
        found.append(list(Run.objects.order_by("created_at").values_list("status", flat=True)))
    assert found == [["queued"], ["queued"], ["aborted", "queued"]]


def test_erasing_a_run_empties_the_items_that_it_dealt_with(make, shelf, desk, now, user):
    task, shelf.keys, desk.bad = make(each=True), ["a", "b", "c"], {"b"}
    now(task)
    for run in Run.objects.order_by("created_at")[:2]:
        erase_run(run, user)
    left = WatchItem.objects.order_by("pk").values_list("title", "data__title", "status", "error")
    assert list(left) == [("", None, "done", ""), ("b", "b", "postponed", ""), ("c", "c", "done", "")]
    shelf.keys, desk.bad = ["c", "b", "a"], set()
    now(task)
    assert desk.done == [["a"], ["c"], ["b"]]


def test_a_source_is_given_the_tasks_zone(make, shelf, tick, now, monkeypatch):
    async def note_zone(watched, cursor):
        zones.append(watched.timezone)
        return Found()

    zones, task = [], make(timezone="Asia/Tokyo")
    monkeypatch.setattr(shelf, "look", note_zone)
    tick()
    now(task)
    assert zones == ["Asia/Tokyo"] * 2


@pytest.mark.parametrize("each", [False, True])
def test_a_continuation_takes_no_items_and_strands_none(make, shelf, now, drain, scripted, each):
    proposing = use("schedule_task", name="later", prompt="Look.", cron="@daily")
    script = scripted.script(proposing, use("await_proposals"), say("Asked."), say("Gone on."))
    task, shelf.keys = make("agent", each=each, input={"prompt": script}), ["a"]
    first = now(task)
    shelf.keys = ["a", "b"]
    look = Look.stored(task.pk, task.owner)
    look.store(asyncio.run(look.find()))
    questions.answer(first.questions.get(), "ann", "No.")
    drain()
    runs = task.runs.order_by("created_at")
    given = [(run.started_by, [item["title"] for item in run.context.get("items", [])]) for run in runs]
    assert given == [("person", ["a"]), ("steer", []), ("watch", ["b"])]
    assert statuses() == {"a": "done", "b": "done"}
